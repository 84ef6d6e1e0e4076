// Where a match or a tournament is, on the dashboard and among the host's routes.

/** @typedef {{noun: Noun, name: string}} Place */

/** @param {Place} place */
export const about = (place) => ({ [place.noun]: place.name });

/** @param {Place} place */
export const linkTo = (place) => `#${new URLSearchParams(about(place))}`;

/**
 * @param {Place} place
 * @param {string} what
 */
export const routeOf = (place, what) => `api/${place.noun}/${what}`;

/** @returns {Place | undefined} The one that the fragment names. */
export function openPlace() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const noun = fragment.has("match") ? "match" : "tournament";
  const name = fragment.get(noun);
  return name ? { noun, name } : undefined;
}
