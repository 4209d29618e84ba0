// The video's ten-second clips. The server cuts each on demand, so a few are kept at hand.

import { getBlob } from "../api.js";

const MAX_KEPT = 12;

export class Clips {
  #path;
  #signal;
  // By number, the one used longest ago first.
  #urls = new Map();

  constructor(path, signal) {
    this.#path = path;
    this.#signal = signal;
  }

  urlOf(number) {
    const url = this.#urls.get(number) ?? this.#fetch(number);
    this.#urls.delete(number);
    this.#urls.set(number, url);
    if (this.#urls.size > MAX_KEPT) this.#drop(this.#urls.keys().next().value);
    return url;
  }

  /** If this fails, the clip is asked for again when it is needed, and that failure is shown. */
  prefetch(number) {
    this.urlOf(number).catch(() => {});
  }

  release() {
    for (const number of this.#urls.keys()) this.#drop(number);
  }

  async #fetch(number) {
    try {
      return URL.createObjectURL(
        await getBlob(`${this.#path}/${number}`, { signal: this.#signal }),
      );
    } catch (error) {
      this.#urls.delete(number);
      throw error;
    }
  }

  #drop(number) {
    this.#urls.get(number).then(URL.revokeObjectURL, () => {});
    this.#urls.delete(number);
  }
}
