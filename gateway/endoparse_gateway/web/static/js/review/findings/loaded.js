// A list that the server keeps beside a report, such as its histology. It follows the saved report.

import { get } from "../../api/http.js";
import { h } from "../../ui/dom.js";
import { button, errorText, notice } from "../../ui/widgets.js";

export class Loaded {
  /** The latest response, or null before the first. */
  value = null;

  #path;
  #signal;
  #onChange;
  #error = null;
  #latest = null;

  /** Calls `onChange` after each load, and after each change of the draft. */
  constructor({ draft, signal }, suffix, onChange) {
    [this.#path, this.#signal, this.#onChange] = [draft.path + suffix, signal, onChange];
    let etag = null;
    draft.watch(() => {
      const isFirst = etag === null;
      if (etag !== draft.procedure.etag) this.reload();
      etag = draft.procedure.etag;
      if (!isFirst) onChange();
    });
  }

  /** Never fails. `failure` then says why the list may be missing or out of date. */
  async reload() {
    const request = (this.#latest = get(this.#path, { signal: this.#signal }));
    const [value, error] = await request.then(
      (response) => [response, null],
      (failure) => [this.value, failure],
    );
    if (request !== this.#latest || this.#signal.aborted) return;
    [this.value, this.#error] = [value, error];
    this.#onChange();
  }

  failure(what) {
    if (!this.#error) return null;
    const text = h("p", `${what} could not be loaded. ${errorText(this.#error)}`);
    const retry = button("Try again", () => this.reload(), { "data-key": what });
    return notice("bad", text, retry);
  }
}
