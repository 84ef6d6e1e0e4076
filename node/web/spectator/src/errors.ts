// Each error's message is one line that gives the cause and the remedy.

/** A ticket, name or option that cannot be used. */
export class InvalidError extends Error {
  override name = "InvalidError";
}

/** Nobody answered. Trying again may help. */
export class UnreachableError extends Error {
  override name = "UnreachableError";
}

/** A round that is cut short or has a hole. What came before this error is an exact start of what was recorded. */
export class IncompleteError extends Error {
  override name = "IncompleteError";
}

/** A round that the organiser has struck out. */
export class VoidError extends IncompleteError {
  override name = "VoidError";
}
