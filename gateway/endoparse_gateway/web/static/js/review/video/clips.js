// A cache of the video's ten-second clips, which the server encodes on demand.

import { getBlob } from "../../api/http.js";

const MAX_KEPT = 12;

export class Clips {
  #path;
  #signal;
  // Each clip's object URL by the clip's number, least recently used first.
  #urls = new Map();

  constructor(path, signal) {
    this.#path = path;
    this.#signal = signal;
  }

  getUrl(number) {
    const url = this.#urls.get(number) ?? this.#fetch(number);
    this.#urls.delete(number);
    this.#urls.set(number, url);
    if (this.#urls.size > MAX_KEPT) this.#drop(this.#urls.keys().next().value);
    return url;
  }

  /** An error is ignored here. The clip is fetched again when needed, and that error is shown. */
  prefetch(number) {
    this.getUrl(number).catch(() => {});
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
