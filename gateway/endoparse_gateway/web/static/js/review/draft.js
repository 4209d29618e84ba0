// A revision, the reviewer's unsaved edits to it, and the report that they would make.

import { get, post } from "../api.js";
import { roundedToMs } from "../format.js";
import { Refusal } from "../refusal.js";
import { can } from "../session.js";
import { clearToast } from "../widgets.js";

export class Draft {
  procedure;
  revisions = [];
  /** The one that the edits apply to. */
  revision;
  report;
  edits = [];
  /** Someone else has saved since. The edits are kept, but `report` lacks the newest of them. */
  isStale = false;

  #saved;
  #selection = null;
  #signal;
  #listeners = [];
  #queue = Promise.resolve();
  #waiting = 0;

  static async open(procedure, signal) {
    const draft = new Draft();
    draft.procedure = procedure;
    draft.#signal = signal;
    // To someone who cannot sign it, a draft is not the report.
    const number = can("review") ? procedure.latest_revision : procedure.report_revision;
    await draft.#load(number, []);
    return draft;
  }

  get path() {
    return `v1/procedures/${this.procedure.id}`;
  }

  get canEdit() {
    return can("review") && !this.report.problem && !this.procedure.is_split;
  }

  get hasUnsaved() {
    return this.edits.length > 0 || this.#waiting > 0;
  }

  get statements() {
    return statementsAfter(this.#saved, this.edits);
  }

  get range() {
    const { start_seconds, duration_seconds } = this.report;
    return { start_seconds, end_seconds: roundedToMs(start_seconds + duration_seconds) };
  }

  /** Every edit makes the segments anew, so the selection is a label and a time. */
  get selected() {
    const { label, start_seconds, end_seconds } = this.#selection ?? {};
    const at = (start_seconds + end_seconds) / 2;
    const holds = (each) =>
      each.label === label && each.start_seconds <= at && at < each.end_seconds;
    return this.report.segments.find(holds);
  }

  select(segment) {
    this.#selection = segment;
    this.notify();
  }

  /** Calls `listener` now, and after every change. */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  notify() {
    for (const listener of this.#listeners) listener();
  }

  /** An edit that the server refuses is dropped. */
  apply(edit) {
    return this.#inTurn(() => this.#add(edit));
  }

  /** The edit is made from the selection as the edits before it leave it. */
  applyToSelected(editOf) {
    return this.#inTurn(() => this.selected && this.#add(editOf(this.selected)));
  }

  settled() {
    return this.#queue;
  }

  undo() {
    return this.#inTurn(() => this.#preview(this.edits.slice(0, -1)));
  }

  save() {
    return this.#inTurn(() => this.#save());
  }

  sign() {
    return this.#inTurn(async () => {
      await this.#save();
      await this.#revise("signatures", {});
    });
  }

  /** Moves on to the latest revision, with the edits on top of it or without them. */
  catchUp({ keepsEdits }) {
    return this.#inTurn(() => this.#load(null, keepsEdits ? this.edits : []));
  }

  async #add(edit) {
    const { start_seconds, end_seconds } = edit.selects ?? {};
    if (start_seconds >= end_seconds)
      throw new Refusal("BAD_TIME", "a segment must end after it starts");
    await this.#preview([...this.edits, edit]);
    this.#selection = edit.selects ?? this.#selection;
  }

  async #preview(edits) {
    try {
      this.report = await this.#reportAfter(this.revision, this.#saved, edits);
    } catch (error) {
      if (!(await this.#noteIfStale(error))) throw error;
    }
    this.edits = edits;
  }

  async #save() {
    if (this.edits.length) await this.#revise("revisions", { statements: this.statements });
  }

  async #revise(collection, body) {
    try {
      const made = await post(`${this.path}/${collection}`, { etag: this.revision.etag, ...body });
      // Not the latest, which may be someone else's by now: a signature would cover it unseen.
      await this.#load(made.number, []);
    } catch (error) {
      await this.#noteIfStale(error);
      throw error;
    }
  }

  async #noteIfStale(error) {
    if (error.reason !== "STALE_REVISION") return false;
    this.isStale = true;
    this.revisions = (await this.#get("/revisions")).revisions;
    return true;
  }

  /** Nothing changes unless all of it succeeds. */
  async #load(number, edits) {
    const [procedure, { revisions }] = await Promise.all([this.#get(""), this.#get("/revisions")]);
    const revision = revisions.find((each) => each.number === number) ?? revisions.at(-1);
    const saved = await this.#get("/report", { revision: revision.number });
    const report = await this.#reportAfter(revision, saved, edits);
    this.#saved = saved;
    Object.assign(this, { procedure, revisions, revision, report, edits, isStale: false });
  }

  async #reportAfter({ etag }, saved, edits) {
    if (!edits.length) return saved;
    const body = { etag, statements: statementsAfter(saved, edits) };
    const preview = await post(`${this.path}/revisions:preview`, body, { signal: this.#signal });
    // A preview's maps come in another order, which would shuffle the tracks and the measures.
    const inOrder = (name) => ({ ...saved[name], ...preview[name] });
    return {
      ...preview,
      model: saved.model,
      events: inOrder("events"),
      measures: inOrder("measures"),
    };
  }

  #get(suffix, query) {
    return get(this.path + suffix, { query, signal: this.#signal });
  }

  /** Keys are pressed faster than previews come back, and each step builds on the last. */
  #inTurn(step) {
    clearToast();
    this.#waiting += 1;
    const done = this.#queue.then(step).finally(() => {
      this.#waiting -= 1;
      this.notify();
    });
    this.#queue = done.catch(() => {});
    return done;
  }
}

function statementsAfter(report, edits) {
  return edits.reduce((statements, edit) => edit.applyTo(statements), report.statements);
}
