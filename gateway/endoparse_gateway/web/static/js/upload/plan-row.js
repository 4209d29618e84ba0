// One exam of a folder: its line in the table, and the steps that bring it to the server.

import { get, pause, post, retrying, send } from "../api/http.js";
import { apiPath } from "../procedure/changes.js";
import { capitalized } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { badge, errorText } from "../ui/widgets.js";
import { findParts, progressBar } from "./controls.js";
import { ResumableUpload } from "./resumable-upload.js";

const POLL_SECONDS = 2;

export class PlanRow {
  #planned;
  #procedure;
  #files;
  #name = h("span");
  #standing = h("div.standing");
  // "problem", "to do", "analysing", "held" or "done".
  stage;

  /** `planned` is an entry of the server's plan. `files` holds the chosen files by their paths. */
  constructor(planned, files) {
    const { entry, state, outcome } = (this.#planned = planned);
    this.#procedure = { id: planned.procedure_id };
    this.#files = entry.parts.map((path) => files.get(path));
    this.#showName(Boolean(state));
    if (entry.problem) this.#show("problem", badge("Cannot be used", "bad"), entry.problem);
    else if (this.#needsVideo && !this.#files.length) {
      this.#show("problem", badge("Cannot be used", "bad"), "Its video has yet to be sent.");
    } else if (this.#needsVideo) {
      this.#show("to do", badge(state ? "To resume" : "To upload", "busy"), ...outcome.changes);
    } else if (outcome.changes.length) {
      const changes = capitalized(outcome.changes.join(", "));
      this.#show("to do", badge("To change", "busy"), changes, ...outcome.held.map(heldText));
    } else if (state === "completed") this.#showOutcome(outcome, "Up to date");
    else this.#show("analysing", badge("Analysing", "busy"));
  }

  get cells() {
    const { entry, description } = this.#planned;
    const name = [this.#name, entry.place && h("span.quiet", entry.place)];
    return [name, capitalized(description), this.#standing];
  }

  /** Only an outage or a stop is thrown. Any other error stays in this row. */
  async send({ model, overwrite, hasTable }, signal) {
    await this.#keepingErrors(async () => {
      this.#show("to do", badge("Sending", "busy"));
      if (!this.#planned.state) await this.#create(model, signal);
      this.#showName(true);
      // Without a list, this only lets a later list find the procedure by its video's name.
      const isApplied = hasTable || !this.#planned.state;
      const outcome = isApplied && (await this.#apply(overwrite, signal));
      if (this.#needsVideo) await this.#upload(signal);
      if (this.#planned.state === "completed") this.#showOutcome(outcome, "Changed");
      else this.#show("analysing", badge("Analysing", "busy"));
    });
  }

  /** Waits for the analysis, after which the server can check the row's times. */
  async finish({ overwrite, hasTable, isDryRun }, signal) {
    await this.#keepingErrors(async () => {
      for (; ; await pause(POLL_SECONDS, signal)) {
        const read = () => get(apiPath(this.#procedure), { signal });
        const procedure = await retrying(read, signal);
        if (procedure.error) throw procedure.error;
        if (procedure.state === "completed") {
          const isApplied = hasTable && !isDryRun;
          const outcome = isApplied ? await this.#apply(overwrite, signal) : this.#planned.outcome;
          return this.#showOutcome(outcome, "Done", warnings(procedure));
        }
        const { done_seconds: value, total_seconds: max } = procedure.progress;
        const bar = max && h("progress", { value, max, "aria-label": "Analysis" });
        fill(this.#standing, badge("Analysing", "busy"), bar);
      }
    });
  }

  get #needsVideo() {
    return [null, "created"].includes(this.#planned.state);
  }

  async #keepingErrors(action) {
    try {
      await action();
    } catch (error) {
      if (error.isOutage || error.name === "AbortError") {
        if (this.stage === "to do") this.#show("to do", badge("To resume", "busy"));
        throw error;
      }
      this.#show("problem", badge("Failed", "bad"), errorText(error));
    }
  }

  async #create(model, signal) {
    const { procedure, from_seconds, to_seconds } = this.#planned.entry;
    const fields = { ...this.#procedure, procedure, from_seconds, to_seconds, model };
    try {
      await retrying(() => post("v1/procedures", fields, { signal }), signal);
    } catch (error) {
      // The response to an earlier try was lost, or a colleague has sent the same folder.
      if (error.reason !== "ALREADY_EXISTS") throw error;
    }
  }

  #apply(overwrite, signal) {
    const { entry, fingerprint } = this.#planned;
    const options = { json: { entry, fingerprint, overwrite }, signal };
    return retrying(() => send("PUT", `${apiPath(this.#procedure)}/list-entry`, options), signal);
  }

  async #upload(signal) {
    const read = () => get(`${apiPath(this.#procedure)}/recording`, { signal });
    if ((await retrying(read, signal)).state === "accepted") return;
    const { parts } = await retrying(() => findParts(this.#files, signal), signal);
    const onProgress = (...state) => fill(this.#standing, h("div.progress", progressBar(...state)));
    await new ResumableUpload(this.#procedure, parts).run(onProgress, signal);
  }

  #showOutcome({ held = [] }, title, remarks = []) {
    if (held.length) this.#show("held", badge("Not changed", "doubt"), ...held.map(heldText));
    else this.#show("done", badge(title, "good"), ...remarks);
  }

  #showName(isOnServer) {
    const { parts, video } = this.#planned.entry;
    const text = parts.join(" + ") || video;
    // The link opens a new tab, as leaving this one would stop the uploads.
    const link = { href: `#/procedures/${this.#procedure.id}`, target: "_blank" };
    fill(this.#name, isOnServer ? h("a", link, text) : text);
  }

  #show(stage, label, ...lines) {
    this.stage = stage;
    fill(
      this.#standing,
      label,
      lines.map((line) => h("span.quiet", line)),
    );
  }
}

const heldText = (text) => `${capitalized(text)}.`;

function warnings({ duplicate_of, match, problem }) {
  return [
    duplicate_of && "It is a copy of another procedure, and is not counted again.",
    match === "conflict" && "Its patient is in doubt; see To match.",
    problem && "Its report has no measures; open it to see why.",
  ].filter(Boolean);
}
