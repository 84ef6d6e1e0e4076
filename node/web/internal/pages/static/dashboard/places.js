// Where a match is, on the dashboard and among the host's routes.

/** @param {{name: string}} match */
export const about = (match) => ({ match: match.name });

/** @param {{name: string}} match */
export const linkTo = (match) => `#${new URLSearchParams(about(match))}`;
