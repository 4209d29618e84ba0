// The part of a view that shows the answer to a question, such as a search.

import { fill, h } from "./dom.js";
import { button, messageOf, notice } from "./widgets.js";

export class Results {
  #latest = null;

  constructor(tag) {
    this.element = h(tag);
  }

  /**
   * `load` resolves to what is to be shown. If it fails, the failure is shown instead: an earlier
   * answer would pass for the answer to this question.
   */
  async show(load) {
    const request = (this.#latest = load());
    this.element.ariaBusy = "true";
    const content = await request.catch((error) => this.#failure(error, load));
    // The answer to an earlier question may come after that to a later one.
    if (request !== this.#latest) return;
    this.element.ariaBusy = null;
    fill(this.element, content);
  }

  #failure(error, load) {
    if (error.name === "AbortError") return null;
    const retry = button("Try again", () => this.show(load));
    return h("div", { role: "alert" }, notice("bad", h("p", messageOf(error)), retry));
  }
}
