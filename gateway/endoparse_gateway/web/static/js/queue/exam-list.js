// The unsigned exams that wait for a reviewer, fetched a page at a time.

import { post } from "../api/http.js";

const UNSIGNED = { state: "completed", report_status: "preliminary", is_excluded: false };

export const isUnsigned = ({ report_status, exclusion, is_split }) =>
  report_status === "preliminary" && !exclusion && !is_split;

/** A report with a problem cannot be signed. A duplicate would count in place of its original. */
export const isSignable = (procedure) =>
  isUnsigned(procedure) && !procedure.problem && !procedure.duplicate_of;

export class ExamList {
  skipped = [];
  /** The unsigned exams that the queue cannot sign. */
  setAside = [];

  #filters;
  #signal;
  #waiting = [];
  #knownIds = new Set();
  #pageToken = null;
  #takesFromEnd = false;

  constructor(filters, signal) {
    [this.#filters, this.#signal] = [filters, signal];
  }

  get waitingCount() {
    return this.#waiting.length;
  }

  get hasMorePages() {
    return this.#pageToken !== null;
  }

  /** Resolves to the next procedure, or to undefined if none waits. */
  async take() {
    if (!this.#waiting.length && this.hasMorePages) await this.#search();
    // Search again from the start, for exams that have been analysed meanwhile.
    if (!this.#waiting.length) await this.#search();
    return this.#takesFromEnd ? this.#waiting.pop() : this.#waiting.shift();
  }

  putBack(procedure) {
    if (this.#takesFromEnd) this.#waiting.push(procedure);
    else this.#waiting.unshift(procedure);
  }

  /** Two reviewers who work from opposite ends are not given the same exam until they meet. */
  switchEnds() {
    this.#takesFromEnd = !this.#takesFromEnd;
  }

  restoreSkipped() {
    this.#waiting.push(...this.skipped.splice(0));
  }

  async #search() {
    do {
      const body = { ...UNSIGNED, ...this.#filters, page_token: this.#pageToken };
      const page = await post("v1/procedures:search", body, { signal: this.#signal });
      this.#pageToken = page.next_page_token;
      for (const procedure of page.procedures.filter(({ id }) => !this.#knownIds.has(id))) {
        this.#knownIds.add(procedure.id);
        if (isSignable(procedure)) this.#waiting.push(procedure);
        else if (isUnsigned(procedure)) this.setAside.push(procedure);
      }
    } while (!this.#waiting.length && this.hasMorePages);
  }
}
