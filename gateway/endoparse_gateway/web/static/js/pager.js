// A list that the server gives a page at a time.

import { fill, h } from "./dom.js";
import { attempt, button } from "./widgets.js";

const PAGE_SIZE = 25;

/** `fetchPage` is given the paging fields of a request, and `draw` what it resolves to. */
export class Pager {
  #fetchPage;
  #draw;
  #tokens = [];
  #latest = null;

  element = h("div.card.list");

  constructor(fetchPage, draw) {
    this.#fetchPage = fetchPage;
    this.#draw = draw;
  }

  restart = () => attempt(() => this.#turnTo([]));

  refresh = () => attempt(() => this.#turnTo(this.#tokens));

  async #turnTo(tokens) {
    const paging = { page_size: PAGE_SIZE, ...(tokens.length && { page_token: tokens.at(-1) }) };
    const request = (this.#latest = this.#fetchPage(paging));
    this.element.ariaBusy = "true";
    const page = await request.finally(() => {
      if (request === this.#latest) this.element.ariaBusy = null;
    });
    // The answer to an earlier search may come after that to a later one.
    if (request !== this.#latest) return;
    this.#tokens = tokens;
    const next = page.next_page_token;
    const turns = h(
      "div.actions",
      button("Newer", () => this.#turnTo(tokens.slice(0, -1)), { disabled: !tokens.length }),
      h("span.quiet", `Page ${tokens.length + 1}`),
      button("Older", () => this.#turnTo([...tokens, next]), { disabled: !next }),
    );
    fill(this.element, this.#draw(page), Boolean(next || tokens.length) && turns);
  }
}
