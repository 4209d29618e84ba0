// A version of a procedure, the unsaved edits to it, and the report that they would make.

import { get } from "../api.js";
import { change, newRequestKey, pagePathOf, pathOf, staleRefusal } from "../changes.js";
import { afterPress } from "../clicks.js";
import { roundedToMs } from "../format.js";
import { Refusal } from "../refusal.js";
import { can } from "../session.js";
import { statementChanges } from "./stated.js";
import { fetchVersion, procedureChanges, versionChanges } from "./versions.js";

export class Draft {
  /** The version that the page shows. Every change is sent with its etag. */
  seen;
  /** The version that has replaced it, until the person has read what changed and moves on. */
  newer = null;
  edits = [];
  /** With the edits. While there is a newer version, the server previews no further edit. */
  report;

  #selection = null;
  #signal;
  #listeners = [];
  #queue = Promise.resolve();
  #pendingEdits = new Set();
  // By field or form: why the text typed there is in no edit.
  #typed = new Map();
  // Saves and signatures whose answers were lost. The server may or may not have made them.
  #unanswered = new Set();

  static async open(procedure, signal) {
    const draft = new Draft();
    draft.#signal = signal;
    await draft.#adopt(await fetchVersion(procedure, signal), []);
    return draft;
  }

  get procedure() {
    return this.seen.procedure;
  }

  get revision() {
    return this.seen.revision;
  }

  get path() {
    return pathOf(this.procedure);
  }

  /** Whether the person may state anything at all, which a report with a problem may need. */
  get canState() {
    return can("review") && !this.procedure.is_split && !this.procedure.exclusion;
  }

  get canEdit() {
    return this.canState && !this.report.problem;
  }

  get hasUnsaved() {
    return this.edits.length > 0 || this.#pendingEdits.size > 0 || this.#typed.size > 0;
  }

  get statements() {
    return statementsAfter(this.seen.report, this.edits);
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
    this.#notify();
  }

  /** Calls `listener` now, and after every change. */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  /** Nothing is saved or signed while a field has a `problem`. Null says that it has none. */
  noteTyping(field, problem) {
    const hadUnsaved = this.hasUnsaved;
    if (problem) this.#typed.set(field, problem);
    else this.#typed.delete(field);
    if (hadUnsaved !== this.hasUnsaved) this.#notify();
  }

  isTypedIn(field) {
    return this.#typed.has(field);
  }

  /** An edit that the server refuses is dropped. `field` is where it was typed, if anywhere. */
  apply(edit, field) {
    const typed = this.#typed.get(field);
    return this.#edit(async () => {
      await this.#add(edit);
      if (this.#typed.get(field) === typed) this.#typed.delete(field);
    });
  }

  /** The edit is made from the report as the edits before it leave it. */
  applyInTurn(editOf) {
    return this.#edit(async () => {
      const edit = editOf(this);
      if (edit) await this.#add(edit);
    });
  }

  undo() {
    return this.#edit(() => this.#preview(this.edits.slice(0, -1)));
  }

  /** Fails unless all that the person has entered is among the edits. */
  async requireApplied() {
    // The field that this very click left has an edit on its way.
    while (this.#pendingEdits.size) await Promise.all(this.#pendingEdits);
    for (const [field, problem] of this.#typed) {
      (field.querySelector("input") ?? field).focus();
      throw new Refusal("BAD_TIME", problem);
    }
  }

  async save() {
    await this.requireApplied();
    await this.#inTurn(() => this.#save());
  }

  sign() {
    return this.#inTurn(async () => {
      await this.#check();
      await this.#save();
      while (this.revision.status === "preliminary") await this.#revise("/signatures", {});
    });
  }

  /** Gives up the revisions after the signed one, and the unsaved edits to them. */
  discard() {
    return this.#inTurn(async () => {
      const procedure = await change(this.procedure, "POST", "/revisions:discard");
      await this.#adopt(await fetchVersion(procedure, this.#signal), []);
    });
  }

  /** Asks the server whether there is a newer version. */
  check() {
    return this.#inTurn(() => this.#check());
  }

  async requireCurrent() {
    await this.check();
    if (this.newer) throw staleRefusal();
  }

  /**
   * Runs a dialog that may change the procedure. `ask` is given the procedure, and resolves to
   * whether it was changed. However the dialog ends, the page then shows how things stand.
   */
  async offer(ask, { keepsEdits = true } = {}) {
    await this.requireCurrent();
    if (!keepsEdits && this.hasUnsaved)
      throw new Refusal("WRONG_STATE", "save or undo your edits first");
    try {
      if (await ask(this.procedure)) await this.#inTurn(() => this.#followOwnChange());
    } finally {
      await this.check();
    }
  }

  /** To the version that the person was told of, which need not be the latest by now. */
  moveOn(version, edits) {
    return this.#inTurn(async () => {
      await this.#adopt(version, edits);
      await this.#check();
    });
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
      this.report = await this.#reportAfter(this.seen, edits);
      this.edits = edits;
    } catch (error) {
      if (!error.isStale) throw error;
      this.edits = edits;
      await this.#check();
    }
  }

  async #save() {
    while (this.edits.length) await this.#revise("/revisions", { statements: this.statements });
  }

  async #revise(collection, body) {
    if (this.newer) throw staleRefusal();
    const { procedure, edits, seen } = this;
    const headers = { "Idempotency-Key": newRequestKey() };
    const request = { edits, send: () => change(procedure, "POST", collection, body, { headers }) };
    this.#unanswered.add(request);
    try {
      await this.#complete(request);
    } catch (error) {
      await this.#check();
      if (this.revision.number === seen.revision.number) throw error;
      return;
    }
    await this.#check();
  }

  /** Sends a request, perhaps for the second time, and moves on to the revision that it made. */
  async #complete(request) {
    let made;
    try {
      made = await request.send();
    } catch (error) {
      if (!error.isPassing) this.#unanswered.delete(request);
      throw error;
    }
    // Not the latest version, which may be someone else's: a signature would cover it unseen.
    const procedure = { ...this.procedure, etag: made.etag, latest_revision: made.number };
    const laterEdits = this.edits.filter((edit) => !request.edits.includes(edit));
    await this.#adopt(await fetchVersion(procedure, this.#signal), laterEdits);
  }

  async #check() {
    const procedure = await get(this.path, { signal: this.#signal });
    // The request's etag is stale by now, so the server can only repeat an earlier answer.
    for (const request of procedure.etag === this.procedure.etag ? [] : this.#unanswered) {
      await this.#complete(request).catch((error) => {
        if (!error.isStale) throw error;
      });
    }
    const isSame =
      procedure.etag === this.procedure.etag && !procedureChanges(this.procedure, procedure).length;
    if (isSame && !this.newer) {
      this.seen = { ...this.seen, procedure };
      return;
    }
    const version = await fetchVersion(procedure, this.#signal);
    if (versionChanges(this.seen, version).length) this.newer = version;
    else await this.#adopt(version, this.edits);
  }

  /** Unsaved edits are not put on another person's statements without asking. */
  async #followOwnChange() {
    const procedure = await get(this.path, { signal: this.#signal });
    const version = await fetchVersion(procedure, this.#signal);
    const changes = statementChanges(this.seen.report.statements, version.report.statements);
    if (!this.edits.length || !changes.length) await this.#adopt(version, this.edits);
  }

  /** Nothing changes unless all of it succeeds. */
  async #adopt(version, edits) {
    // If this version has been replaced too, the check that follows says so.
    const report = await this.#reportAfter(version, edits).catch((error) => {
      if (!error.isStale) throw error;
      return version.report;
    });
    Object.assign(this, { seen: version, newer: null, report, edits });
    this.#unanswered.clear();
  }

  async #reportAfter({ procedure, report: saved }, edits) {
    if (!edits.length) return saved;
    const body = { statements: statementsAfter(saved, edits) };
    const options = { path: pagePathOf(procedure), signal: this.#signal };
    return change(procedure, "POST", "/revisions:preview", body, options);
  }

  #edit(step) {
    const done = this.#inTurn(() => step().finally(() => this.#pendingEdits.delete(done)));
    this.#pendingEdits.add(done);
    return done;
  }

  /** Keys are pressed faster than previews come back, and each step builds on the last. */
  #inTurn(step) {
    const done = this.#queue.then(step).finally(() => this.#notify());
    this.#queue = done.catch(() => {});
    return done;
  }

  #notify() {
    afterPress(this, () => {
      for (const listener of this.#listeners) listener();
    });
  }
}

function statementsAfter(report, edits) {
  return edits.reduce((statements, edit) => edit.applyTo(statements), report.statements);
}
