// The pictures of a report's key frames, candidates and storyboard, for the revision on show.

import { get } from "../../api/http.js";
import { h } from "../../ui/dom.js";

export const jpegImage = (jpeg) => h("img", { alt: "", src: `data:image/jpeg;base64,${jpeg}` });

export class ReportPictures {
  /** Why the pictures could not be loaded, or null. */
  error = null;

  #draft;
  #signal;
  #jpegs = new Map();
  #listeners = [];
  #askedFor = null;
  #loadedFor = null;

  constructor(draft, signal) {
    [this.#draft, this.#signal] = [draft, signal];
    draft.watch(() => this.#askedFor !== draft.revision.number && this.load());
  }

  get isLoading() {
    return this.#loadedFor !== this.#askedFor;
  }

  /** The image of the frame at this time, or undefined. */
  image(at_seconds) {
    const jpeg = this.#jpegs.get(at_seconds);
    return jpeg && jpegImage(jpeg);
  }

  /** Calls `listener` after each load. */
  watch(listener) {
    this.#listeners.push(listener);
  }

  async load() {
    const revision = (this.#askedFor = this.#draft.revision.number);
    const options = { query: { revision }, signal: this.#signal };
    try {
      const { pictures } = await get(`${this.#draft.path}/pictures`, options);
      for (const each of pictures) this.#jpegs.set(each.at_seconds, each.jpeg_base64);
      this.error = null;
    } catch (error) {
      if (this.#signal.aborted) return;
      this.error = error;
    }
    if (revision === this.#askedFor) this.#loadedFor = revision;
    for (const listener of this.#listeners) listener();
  }
}
