// Loads the queue's exams, each while the one before it is on the screen.

import { findProcedure } from "../procedure/changes.js";
import { Draft } from "../review/state/draft.js";
import { ReportPictures } from "../review/state/report-pictures.js";
import { Thumbnails } from "../review/storyboard/thumbnails.js";
import { isSignable, isUnsigned } from "./exam-list.js";

export class ExamLoader {
  #list;
  #signal;
  #onLoaded;
  // Resolves to the next exam, or to null if there is none or it could not be loaded.
  #next = Promise.resolve(null);
  #heldCount = 0;

  constructor(list, signal, onLoaded) {
    [this.#list, this.#signal, this.#onLoaded] = [list, signal, onLoaded];
  }

  /** The exams that are known to wait, including the one that is loaded ahead. */
  get waitingCount() {
    return this.#list.waitingCount + this.#heldCount;
  }

  /** Resolves to the next exam, or to null if none waits. The caller must `close` the exam. */
  async take() {
    const exam = (await this.#takeLoaded()) ?? (await this.#load());
    this.#heldCount = 0;
    // An error is ignored here. The exam is loaded again when it is due, and that error is shown.
    if (exam) this.#next = this.#load().catch(() => null);
    this.#next.then(this.#onLoaded);
    return exam;
  }

  /** Moves away from a colleague, who is about to open the exam that is loaded ahead. */
  async switchEnds() {
    const exam = await this.#takeLoaded();
    exam?.close();
    if (exam) this.#list.putBack(exam.draft.procedure);
    this.#heldCount = 0;
    this.#list.switchEnds();
  }

  #takeLoaded() {
    const next = this.#next;
    this.#next = Promise.resolve(null);
    return next;
  }

  async #load() {
    for (let listed; (listed = await this.#list.take());) {
      this.#heldCount = 1;
      try {
        // A colleague may have dealt with the exam since it was listed.
        const procedure = await findProcedure(listed.id, this.#signal);
        if (procedure && isSignable(procedure)) return await this.#open(procedure);
        if (procedure && isUnsigned(procedure)) this.#list.setAside.push(procedure);
      } catch (error) {
        if (error.isOutage || this.#signal.aborted) {
          this.#list.putBack(listed);
          this.#heldCount = 0;
          throw error;
        }
        // One exam that cannot be opened must not block the others. Its own page says why.
        this.#list.setAside.push(listed);
      }
      this.#heldCount = 0;
    }
    return null;
  }

  async #open(procedure) {
    const closing = new AbortController();
    const signal = AbortSignal.any([this.#signal, closing.signal]);
    const draft = await Draft.open(procedure, signal);
    const [pictures, thumbnails] = [
      new ReportPictures(draft, signal),
      new Thumbnails(draft, signal),
    ];
    return { draft, pictures, thumbnails, signal, close: () => closing.abort() };
  }
}
