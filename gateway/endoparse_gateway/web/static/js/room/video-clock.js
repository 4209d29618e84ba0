// Tells the time of a live room's video, even while its findings are late or have stopped coming.

// An older event is forgotten, because the camera's clock and this one drift apart.
const REMEMBERED_SECONDS = 30;
const nowSeconds = () => performance.now() / 1000;

export class VideoClock {
  #events = [];

  note(at_seconds) {
    if (at_seconds === this.#events.at(-1)?.at_seconds) return;
    const arrived = nowSeconds();
    const recent = this.#events.filter((each) => each.arrived > arrived - REMEMBERED_SECONDS);
    this.#events = [...recent, { at_seconds, arrived }];
  }

  /** The event that was delayed least gives the latest time. Null before the first event. */
  get seconds() {
    const now = nowSeconds();
    const times = this.#events.map(({ at_seconds, arrived }) => at_seconds + now - arrived);
    return times.length ? times.reduce((one, other) => Math.max(one, other)) : null;
  }
}
