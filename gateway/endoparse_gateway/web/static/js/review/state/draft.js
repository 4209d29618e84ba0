// The review page's state: a version of a procedure, the unsaved edits, and the report with them.

import { UserError } from "../../api/errors.js";
import { get } from "../../api/http.js";
import { can } from "../../api/session.js";
import { apiPath, change, newRequestKey, pagePath, staleError } from "../../procedure/changes.js";
import { roundedToMs } from "../../text/format.js";
import { afterPress } from "../../ui/clicks.js";
import { statementChanges } from "./statement-changes.js";
import { fetchVersion, procedureChanges, versionChanges } from "./versions.js";

export class Draft {
  /** The version that the page shows. Every change is sent with its etag. */
  seen;
  /** A later version on the server. The page shows what changed until the user switches to it. */
  newer = null;
  edits = [];
  /** The report with the edits applied. It stops following the edits while `newer` is set. */
  report;

  #selection = null;
  #signal;
  #listeners = [];
  #queue = Promise.resolve();
  #pendingEdits = new Set();
  // For each field or form whose typed text is not in an edit yet, a message that says so.
  #typed = new Map();
  // Saves and signatures whose responses were lost. The server may or may not have stored them.
  #lostRequests = new Set();

  static async open(procedure, signal) {
    const draft = new Draft();
    draft.#signal = signal;
    await draft.#show(await fetchVersion(procedure, signal), []);
    return draft;
  }

  get procedure() {
    return this.seen.procedure;
  }

  get revision() {
    return this.seen.revision;
  }

  get path() {
    return apiPath(this.procedure);
  }

  /** Whether the user may make statements. A report with a problem can still take "same exam". */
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

  /** The selected segment. Each edit replaces all segments, so it is found by label and time. */
  get selected() {
    const { label, start_seconds, end_seconds } = this.#selection ?? {};
    const at = (start_seconds + end_seconds) / 2;
    const holds = (each) =>
      each.label === label && each.start_seconds <= at && at < each.end_seconds;
    return this.report.segments.find(holds);
  }

  /** Whether the report, with the unsaved edits, puts this time outside the body. */
  isOutside(at_seconds) {
    const holds = (each) => each.start_seconds <= at_seconds && at_seconds < each.end_seconds;
    return this.report.segments.some((each) => each.label === "outside" && holds(each));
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

  /** Notes that a field holds unapplied text, which blocks saving. A null `problem` clears this. */
  noteTyping(field, problem) {
    const hadUnsaved = this.hasUnsaved;
    if (problem) this.#typed.set(field, problem);
    else this.#typed.delete(field);
    if (hadUnsaved !== this.hasUnsaved) this.#notify();
  }

  isTypedIn(field) {
    return this.#typed.has(field);
  }

  /**
   * Adds an edit, unless the server refuses it. `field` is where the edit was typed, if anywhere.
   */
  apply(edit, field) {
    const typed = this.#typed.get(field);
    return this.#edit(async () => {
      await this.#add(edit);
      if (this.#typed.get(field) === typed) this.#typed.delete(field);
    });
  }

  /** Adds the edit that `makeEdit` builds, once all earlier edits have been previewed. */
  applyQueued(makeEdit) {
    return this.#edit(async () => {
      const edit = makeEdit(this);
      if (edit) await this.#add(edit);
    });
  }

  undo() {
    return this.#edit(() => this.#preview(this.edits.slice(0, -1)));
  }

  /** Replaces all the unsaved edits. If they change no statement, nothing is left to save. */
  replaceEdits(edits) {
    return this.#edit(() => {
      const { report } = this.seen;
      const changes = statementChanges(report.statements, statementsAfter(report, edits));
      return this.#preview(changes.length ? edits : []);
    });
  }

  /** Fails if a field holds text that has not become an edit. */
  async requireApplied() {
    // The click on Save or Sign may have left a field, whose edit is still being previewed.
    while (this.#pendingEdits.size) await Promise.all(this.#pendingEdits);
    for (const [field, problem] of this.#typed) {
      (field.querySelector("input, textarea") ?? field).focus();
      throw new UserError("BAD_TIME", problem);
    }
  }

  async save() {
    await this.requireApplied();
    await this.#enqueue(() => this.#save());
  }

  sign() {
    return this.#enqueue(async () => {
      await this.#check();
      await this.#save();
      while (this.revision.status === "preliminary") await this.#revise("/signatures", {});
    });
  }

  /** Discards the revisions after the signed one, and the unsaved edits. */
  discard() {
    return this.#enqueue(async () => {
      const procedure = await change(this.procedure, "POST", "/revisions:discard");
      await this.#show(await fetchVersion(procedure, this.#signal), []);
    });
  }

  /** Asks the server whether there is a newer version. */
  check() {
    return this.#enqueue(() => this.#check());
  }

  async requireCurrent() {
    await this.check();
    if (this.newer) throw staleError();
  }

  /**
   * Runs a dialog that may change the procedure. `ask` gets the procedure, and resolves to whether
   * it was changed. However the dialog ends, the page then checks for a newer version.
   */
  async runDialog(ask, { keepsEdits = true } = {}) {
    await this.requireCurrent();
    if (!keepsEdits && this.hasUnsaved)
      throw new UserError("WRONG_STATE", "save or undo your edits first");
    try {
      if (await ask(this.procedure)) await this.#enqueue(() => this.#followOwnChange());
    } finally {
      await this.check();
    }
  }

  /** Switches to the version whose changes the user has read, even if a later one exists by now. */
  switchTo(version, edits) {
    return this.#enqueue(async () => {
      await this.#show(version, edits);
      await this.#check();
    });
  }

  async #add(edit) {
    const { start_seconds, end_seconds } = edit.selects ?? {};
    if (start_seconds >= end_seconds)
      throw new UserError("BAD_TIME", "a segment must end after it starts");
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
    if (this.newer) throw staleError();
    const { procedure, edits, seen } = this;
    const headers = { "Idempotency-Key": newRequestKey() };
    const request = { edits, send: () => change(procedure, "POST", collection, body, { headers }) };
    this.#lostRequests.add(request);
    try {
      await this.#complete(request);
    } catch (error) {
      await this.#check();
      if (this.revision.number === seen.revision.number) throw error;
      return;
    }
    await this.#check();
  }

  /** Sends or repeats a request, and switches to the revision that the request created. */
  async #complete(request) {
    let made;
    try {
      made = await request.send();
    } catch (error) {
      if (!error.isOutage) this.#lostRequests.delete(request);
      throw error;
    }
    // The latest revision may be another user's, and this user must not sign it unseen.
    const procedure = { ...this.procedure, etag: made.etag, latest_revision: made.number };
    const laterEdits = this.edits.filter((edit) => !request.edits.includes(edit));
    await this.#show(await fetchVersion(procedure, this.#signal), laterEdits);
  }

  async #check() {
    const procedure = await get(this.path, { signal: this.#signal });
    // Repeat the requests whose responses were lost. Their etag is stale by now, so the server can
    // only return an earlier result, and stores nothing new.
    for (const request of procedure.etag === this.procedure.etag ? [] : this.#lostRequests) {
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
    else await this.#show(version, this.edits);
  }

  /** Loads the user's own change, unless that would put unsaved edits on another's statements. */
  async #followOwnChange() {
    const procedure = await get(this.path, { signal: this.#signal });
    const version = await fetchVersion(procedure, this.#signal);
    const changes = statementChanges(this.seen.report.statements, version.report.statements);
    if (!this.edits.length || !changes.length) await this.#show(version, this.edits);
  }

  /** Shows `version` with `edits`. If the preview fails, the state stays as it was. */
  async #show(version, edits) {
    // If this version is out of date too, the next check reports that.
    const report = await this.#reportAfter(version, edits).catch((error) => {
      if (!error.isStale) throw error;
      return version.report;
    });
    Object.assign(this, { seen: version, newer: null, report, edits });
    this.#lostRequests.clear();
  }

  async #reportAfter({ procedure, report: saved }, edits) {
    if (!edits.length) return saved;
    const body = { statements: statementsAfter(saved, edits) };
    const options = { path: pagePath(procedure), signal: this.#signal };
    return change(procedure, "POST", "/revisions:preview", body, options);
  }

  #edit(step) {
    const done = this.#enqueue(() => step().finally(() => this.#pendingEdits.delete(done)));
    this.#pendingEdits.add(done);
    return done;
  }

  /** Runs steps one at a time, because keys can be pressed faster than previews return. */
  #enqueue(step) {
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
