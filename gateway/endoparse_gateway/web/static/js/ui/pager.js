// A list that the server returns one page at a time.

import { h } from "./dom.js";
import { Results } from "./results.js";
import { button } from "./widgets.js";

const PAGE_SIZE = 25;

/** `fetchPage` is given the paging fields of a request, and resolves to `{rows, token}`. */
export class Pager {
  #fetchPage;
  #draw;
  #labels;
  #results = new Results("div.card.list");
  #tokens = [];

  element = this.#results.element;

  constructor(fetchPage, draw, labels = { back: "Newer", on: "Older" }) {
    this.#fetchPage = fetchPage;
    this.#draw = draw;
    this.#labels = labels;
  }

  restart = () => this.#turnTo([]);

  refresh = () => this.#turnTo(this.#tokens);

  #turnTo(tokens) {
    this.#tokens = tokens;
    return this.#results.show(() => this.#page(tokens));
  }

  async #page(tokens) {
    const paging = { page_size: PAGE_SIZE, ...(tokens.length && { page_token: tokens.at(-1) }) };
    const { rows, token } = await this.#fetchPage(paging);
    // This page has become empty, for example because its last row was matched. Go back one page.
    if (!rows.length && tokens.length) return this.#page(tokens.slice(0, -1));
    const { back, on } = this.#labels;
    const turns = h(
      "div.actions",
      button(back, () => this.#turnTo(tokens.slice(0, -1)), { disabled: !tokens.length }),
      h("span.quiet", `Page ${tokens.length + 1}`),
      button(on, () => this.#turnTo([...tokens, token]), { disabled: !token }),
    );
    return [this.#draw(rows), Boolean(token || tokens.length) && turns];
  }
}
