// A cache of the video's ten-second clips, which the server encodes on demand.

import { getBlob } from "../../api/http.js";

const MAX_KEPT = 12;

export class Clips {
  #path;
  #query;
  #signal;
  // Each clip's object URL by the clip's number, least recently used first.
  #urls = new Map();
  #arrived = new Set();

  constructor(path, signal, { isPreview }) {
    this.#path = path;
    this.#query = isPreview ? "?is_preview=true" : "";
    this.#signal = signal;
  }

  hasArrived(number) {
    return this.#arrived.has(number);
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
      const blob = await getBlob(`${this.#path}/${number}${this.#query}`, { signal: this.#signal });
      if (this.#urls.has(number)) this.#arrived.add(number);
      return URL.createObjectURL(blob);
    } catch (error) {
      this.#urls.delete(number);
      throw error;
    }
  }

  #drop(number) {
    this.#urls.get(number).then(URL.revokeObjectURL, () => {});
    this.#urls.delete(number);
    this.#arrived.delete(number);
  }
}
