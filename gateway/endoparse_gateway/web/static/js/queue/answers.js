// A reviewer's answers about one exam, and whether the report that they give can be signed.

import { firstQuestion } from "./questions.js";

export class Answers {
  /** The question to answer now, or null once all are answered. */
  question;
  /** Why the last answer or signature failed, or null. */
  error = null;
  isSigning = false;

  #exam;
  #onChange;
  // Each question that has been answered, with its choice.
  #given = [];
  // The answers that the draft's report is known to follow.
  #previewed = null;

  constructor(exam, onChange) {
    [this.#exam, this.#onChange] = [exam, onChange];
    this.question = firstQuestion(exam);
  }

  get titles() {
    return this.#given.map(({ choice }) => choice.edit?.title).filter(Boolean);
  }

  get canGoBack() {
    return this.#given.length > 0 && !this.isSigning;
  }

  get isPreviewed() {
    return this.#previewed === this.#given;
  }

  choose(choice) {
    this.#given = [...this.#given, { question: this.question, choice }];
    this.question = choice.next?.(this.#exam) ?? null;
    return this.preview();
  }

  goBack() {
    if (!this.canGoBack) return;
    this.question = this.#given.at(-1).question;
    this.#given = this.#given.slice(0, -1);
    return this.preview();
  }

  /** Shows the report with the answers so far. An answer that is refused is asked for again. */
  async preview() {
    const given = this.#given;
    this.error = null;
    this.#onChange();
    try {
      await this.#exam.draft.replaceEdits(given.map(({ choice }) => choice.edit).filter(Boolean));
      this.#previewed = given;
    } catch (error) {
      // A later preview includes these answers, and fails too if they are impossible.
      if (given !== this.#given) return;
      if (!error.isOutage) [this.#given, this.question] = [[], firstQuestion(this.#exam)];
      this.error = error;
    }
    this.#onChange();
  }

  /** Resolves to whether the report was signed. */
  async sign() {
    if (this.question || !this.isPreviewed || this.isSigning) return false;
    [this.isSigning, this.error] = [true, null];
    this.#onChange();
    try {
      await this.#exam.draft.sign();
      return true;
    } catch (error) {
      // The connection may have broken just after the signature was confirmed.
      if (this.#exam.draft.revision.status !== "preliminary") return true;
      [this.isSigning, this.error] = [false, error];
      this.#onChange();
      return false;
    }
  }
}
