// A cache of the small pictures that the server keeps of about every second of a recording.

import { get } from "../../api/http.js";
import { fill, h } from "../../ui/dom.js";
import { jpegImage } from "../state/report-pictures.js";

const MAX_KEPT_STRIPS = 200;
const NEAR_SECONDS = 1;

export class Thumbnails {
  #draft;
  #signal;
  #strips = new Map();
  // Starts loading a picture when it is scrolled to. A detector may suggest a thousand findings.
  #observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((each) => each.isIntersecting)) {
      this.#observer.unobserve(target);
      target.dispatchEvent(new Event("seen"));
    }
  });

  constructor(draft, signal) {
    [this.#draft, this.#signal] = [draft, signal];
    signal.addEventListener("abort", () => this.#observer.disconnect());
  }

  /** Resolves to at most `count` thumbnails, spread over the range. */
  async strip(from_seconds, to_seconds, count) {
    const pictures = await this.#fetch(this.#query(from_seconds, to_seconds, count));
    return pictures.filter(({ at_seconds }) => !this.#draft.isOutside(at_seconds));
  }

  /** An element that shows the thumbnail nearest to this time. `decorate` may draw over it. */
  picture(at_seconds, decorate = (image) => image) {
    const element = h("span.thumbnail");
    const range = [at_seconds - NEAR_SECONDS, at_seconds + NEAR_SECONDS, 3];
    const show = async () => {
      try {
        const found = nearest(await this.strip(...range), at_seconds);
        const note = h("span.quiet", this.#draft.report.view.notes.no_picture);
        element.replaceChildren(found ? decorate(jpegImage(found.jpeg_base64)) : note);
      } catch {
        fill(element, h("span.quiet", "The picture could not be loaded"));
      }
    };
    if (this.#strips.has(JSON.stringify(this.#query(...range)))) show();
    else {
      element.addEventListener("seen", show);
      this.#observer.observe(element);
    }
    return element;
  }

  #query(from_seconds, to_seconds, count) {
    return { from_seconds, to_seconds, count, revision: this.#draft.revision.number };
  }

  #fetch(query) {
    const key = JSON.stringify(query);
    if (!this.#strips.has(key)) {
      const response = get(`${this.#draft.path}/thumbnails`, { query, signal: this.#signal });
      this.#strips.set(
        key,
        response.then(({ pictures }) => pictures),
      );
      this.#strips.get(key).catch(() => this.#strips.delete(key));
      if (this.#strips.size > MAX_KEPT_STRIPS)
        this.#strips.delete(this.#strips.keys().next().value);
    }
    return this.#strips.get(key);
  }
}

/** The frame whose `at_seconds` is nearest to this time, or undefined if there are none. */
export function nearest(frames, at_seconds) {
  const distance = (frame) => Math.abs(frame.at_seconds - at_seconds);
  return frames.toSorted((one, other) => distance(one) - distance(other))[0];
}
