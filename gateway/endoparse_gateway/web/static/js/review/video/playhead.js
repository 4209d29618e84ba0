/** The current time in the recording. The video and the timeline both follow it. */
export class Playhead extends EventTarget {
  #range;

  constructor(range) {
    super();
    this.#range = range;
    this.at_seconds = range.start_seconds;
  }

  /** Jumps to a time that the user chose. The video follows. */
  seek(at_seconds) {
    this.advance(at_seconds);
    this.dispatchEvent(new Event("seek"));
  }

  step(seconds) {
    this.seek(this.at_seconds + seconds);
  }

  /** Follows the video as it plays. */
  advance(at_seconds) {
    const { start_seconds, end_seconds } = this.#range;
    const inTenths = Math.round(at_seconds * 10) / 10;
    this.at_seconds = Math.min(Math.max(inTenths, start_seconds), end_seconds);
    this.dispatchEvent(new Event("move"));
  }

  /** Calls `listener` now, and after every move. */
  watch(listener) {
    this.addEventListener("move", listener);
    listener();
  }
}
