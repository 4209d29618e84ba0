/** An error to show to the user. `reason` is one of the API's error reasons. */
export class UserError extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }

  /** Whether the same call may succeed in a moment. */
  get isOutage() {
    return this.reason === "UNAVAILABLE";
  }

  /** Whether the procedure has changed since the page fetched it. */
  get isStale() {
    return this.reason === "STALE_REVISION";
  }
}
