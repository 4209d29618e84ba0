/** A failure that the user is told of. `reason` is the API's, where the API refused. */
export class Refusal extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }

  /** Whether the same call may succeed in a moment. */
  get isPassing() {
    return this.reason === "UNAVAILABLE";
  }

  /** Whether the procedure has changed since the page fetched it. */
  get isStale() {
    return this.reason === "STALE_REVISION";
  }
}
