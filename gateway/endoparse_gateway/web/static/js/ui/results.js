// The part of a view that shows the results of a query, such as a search.

import { fill, h } from "./dom.js";
import { button, errorText, notice } from "./widgets.js";

export class Results {
  #latest = null;

  constructor(tag) {
    this.element = h(tag);
  }

  /**
   * Shows what `load` resolves to. If `load` fails, the error replaces the earlier results, which
   * would otherwise look like the results of this query.
   */
  async show(load) {
    const request = (this.#latest = load());
    this.element.ariaBusy = "true";
    const content = await request.catch((error) => this.#failure(error, load));
    // An earlier query's response may arrive after a later one's.
    if (request !== this.#latest) return;
    this.element.ariaBusy = null;
    fill(this.element, content);
  }

  #failure(error, load) {
    if (error.name === "AbortError") return null;
    const retry = button("Try again", () => this.show(load));
    return h("div", { role: "alert" }, notice("bad", h("p", errorText(error)), retry));
  }
}
