// Uploads a folder with its list. The server reads the list and says what is left to do, so
// choosing the same files again resumes an upload.

import { UserError } from "../api/errors.js";
import { post } from "../api/http.js";
import { counted } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, readValues, select, whileDisabled } from "../ui/forms.js";
import { button, errorText, notice, table } from "../ui/widgets.js";
import { describeVideo, relativePath } from "./offered-video.js";
import { PlanRow } from "./plan-row.js";

// Set while videos are being sent. It holds nothing else, as a file's name may identify a patient.
const UNFINISHED = "upload-folder-unfinished";
const STAGE_TITLES = {
  "to do": "to send",
  analysing: "being analysed",
  done: "up to date",
  held: "not changed",
  problem: "with a problem",
};

export class FolderForm {
  #visitSignal;
  // Stops whatever the form is doing: checking, sending or watching.
  #work = new AbortController();
  #isSending = false;
  #rows = [];
  #choosers = {
    folder: this.#chooser({ webkitdirectory: true }, "files"),
    files: this.#chooser({ multiple: true }, "folder"),
    list: this.#chooser({ accept: ".csv,.tsv,.txt,.xlsx" }),
    lesions: this.#chooser({ accept: ".csv,.tsv,.txt,.xlsx" }),
  };
  #form;
  #status = h("span.quiet", { role: "status" });
  #problem = h("div.slot", { role: "alert" });
  #plan = h("div.slot");
  #go = button("Upload", () => this.#run(true), { kind: "primary", hidden: true });
  #stop = button("Stop", () => this.#work.abort(), { kind: "stops", hidden: true });

  constructor({ signal, setLeaveWarning }, models) {
    this.#visitSignal = signal;
    setLeaveWarning(() => this.#isSending && "The upload is not finished.");
    const { folder, files, list, lesions } = this.#choosers;
    this.#form = h(
      "form.card",
      { autocomplete: "off", onchange: () => this.#run(false) },
      h(
        "div.choosers",
        field("A folder of videos", folder),
        field("Or some videos", files),
        field("The list (CSV or XLSX)", list),
        field("The lesions, if not a sheet of the list", lesions),
      ),
      h(
        "p.quiet",
        'The list has a row for each video, and a column "video". To add histology later, ' +
          "choose only the lesions. Nothing is changed until you press Upload.",
      ),
      h(
        "div.fields",
        select("Procedure, unless the list says", "procedure", wording.procedures),
        select("Model", "model", models),
      ),
      checkbox("Overwrite signed reports and what reviewers entered", { name: "overwrite" }),
      h("div.actions", this.#go, this.#stop, this.#status),
    );
    if (sessionStorage.getItem(UNFINISHED)) {
      const text = "An upload was interrupted. Choose the same videos and list to resume it.";
      fill(this.#problem, notice("doubt", text));
    }
    this.element = [this.#form, this.#problem, this.#plan];
  }

  /** `rival` names the chooser that this one replaces. */
  #chooser(properties, rival) {
    return h("input", {
      type: "file",
      ...properties,
      // Otherwise choosing a list again, after correcting it, would not count as a change.
      onclick: ({ target }) => (target.value = ""),
      oncancel: () => this.#run(false),
      onchange: () => rival && (this.#choosers[rival].value = ""),
    });
  }

  /** Sending starts from a new plan too, because the last one may be half done. */
  async #run(isToSend) {
    this.#work.abort();
    const work = (this.#work = new AbortController());
    const signal = AbortSignal.any([this.#visitSignal, work.signal]);
    const { overwrite, ...values } = readValues(this.#form);
    const hasTable = ["list", "lesions"].some((name) => this.#choosers[name].files.length);
    const options = { ...values, overwrite: Boolean(overwrite), hasTable, isDryRun: !isToSend };
    fill(this.#problem);
    if (!isToSend) this.#showPlan(null);
    const finish = (error) => {
      if (error && !signal.aborted) {
        const advice = error.isOutage && isToSend ? " Press Upload to resume." : "";
        fill(this.#problem, notice("bad", errorText(error) + advice));
      }
      if (this.#work === work) this.#showCounts();
    };
    try {
      if (isToSend) await whileDisabled(this.#form, () => this.#send(options, signal));
      else await this.#check(options, signal);
      finish();
      this.#watch(options, signal).then(finish, finish);
    } catch (error) {
      finish(error);
    }
  }

  async #check({ procedure, overwrite, hasTable }, signal) {
    const { folder, files, list, lesions } = this.#choosers;
    const chosen = [...folder.files, ...files.files].filter((f) => !f.type.startsWith("image/"));
    if (!chosen.length && !hasTable) return this.#showPlan(null);
    const request = { procedure, overwrite, videos: [] };
    for (const file of chosen) {
      fill(this.#status, `Looking at file ${request.videos.length + 1} of ${chosen.length}…`);
      request.videos.push(await reading(file, describeVideo));
      signal.throwIfAborted();
    }
    fill(this.#status, "Matching…");
    if (list.files.length) request.list_file = await reading(list.files[0], encode);
    if (lesions.files.length) request.lesions_file = await reading(lesions.files[0], encode);
    const plan = await post("v1/lists:match", request, { signal });
    this.#showPlan(plan, new Map(chosen.map((file) => [relativePath(file), file])));
  }

  async #send(options, signal) {
    [this.#isSending, this.#stop.hidden] = [true, false];
    sessionStorage.setItem(UNFINISHED, "yes");
    try {
      await this.#check(options, signal);
      for (const row of this.#rows.filter(({ stage }) => stage === "to do")) {
        this.#showCounts();
        await row.send(options, signal);
      }
      sessionStorage.removeItem(UNFINISHED);
    } finally {
      [this.#isSending, this.#stop.hidden] = [false, true];
    }
  }

  /** One at a time, in the order in which the server analyses them. */
  async #watch(options, signal) {
    for (const row of this.#rows.filter(({ stage }) => stage === "analysing")) {
      await row.finish(options, signal);
      this.#showCounts();
    }
  }

  #showPlan(plan, files) {
    const rows = plan?.entries.map((each) => new PlanRow(each, files)) ?? [];
    const needsALook = ({ stage }) => ["problem", "held"].includes(stage);
    this.#rows = rows;
    this.#showCounts();
    if (!plan) return fill(this.#plan);
    const unlisted = plan.unlisted_videos;
    const cells = rows.toSorted((a, b) => needsALook(b) - needsALook(a)).map((row) => row.cells);
    fill(
      this.#plan,
      plan.problems.map((text) => notice("bad", text)),
      unlisted.length > 0 &&
        notice("doubt", `No row names these videos, so they are left out: ${unlisted.join(", ")}`),
      plan.notes.map((text) => notice("plain", text)),
      rows.length
        ? h("div.card.plan", table(["Video", "Read as", "State"], cells))
        : notice("doubt", "There is no video and no row."),
    );
  }

  #showCounts() {
    const count = (wanted) => this.#rows.filter(({ stage }) => stage === wanted).length;
    const parts = Object.entries(STAGE_TITLES)
      .filter(([stage]) => count(stage))
      .map(([stage, title]) => `${count(stage)} ${title}`);
    const exams = counted(this.#rows.length, "exam");
    fill(this.#status, parts.length > 0 && `${exams}: ${parts.join(", ")}.`);
    this.#go.hidden = !count("to do");
  }
}

/** A browser refuses to read a file that has changed since it was chosen. */
async function reading(file, read) {
  try {
    return await read(file);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    throw new UserError("UNREADABLE_FILE", `"${file.name}" has changed or moved; choose it again`);
  }
}

function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      resolve({ name: file.name, content_base64: reader.result.split(",")[1] ?? "" });
    };
    reader.readAsDataURL(file);
  });
}
