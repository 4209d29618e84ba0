// The view of one procedure: its report, or the progress of its upload and analysis.

import { followEvents } from "../api/events.js";
import { get } from "../api/http.js";
import { can } from "../api/session.js";
import { apiPath, change } from "../procedure/changes.js";
import { pickContext } from "../procedure/context.js";
import { askToRemove } from "../procedure/exclusion.js";
import { heading } from "../procedure/heading.js";
import { procedureNotices } from "../review/panels/notices.js";
import { review } from "../review/review.js";
import { show } from "../router.js";
import { clock, megabytes } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { form, submit, whileDisabled } from "../ui/forms.js";
import { button, card, errorText, notice } from "../ui/widgets.js";
import { UploadControls } from "../upload/controls.js";
import { ProcedureCreator } from "../upload/procedure-creator.js";

export async function procedureView(root, visit) {
  const { id, signal } = visit;
  let procedure = await get(apiPath({ id }), { signal });
  if (procedure.latest_revision) return review(root, procedure, visit);

  const top = h("div.slot");
  const drawTop = () => fill(top, heading(procedure, runDialog), procedureNotices(procedure));
  async function refresh() {
    procedure = await get(apiPath({ id }), { signal });
    drawTop();
  }
  // The report may have replaced this view while the dialog was open.
  const runDialog = (ask) => ask(procedure).finally(() => (top.isConnected ? refresh() : show()));
  const isWaiting = procedure.state !== "processing" && can("submit");
  const upload = isWaiting && (await uploadCard(() => procedure, visit));
  drawTop();
  if (procedure.state === "failed") {
    const why = notice("bad", `There is no report. ${errorText(procedure.error)}`);
    return fill(root, top, why, upload);
  }

  const bar = h("progress", { "aria-label": "Analysis" });
  const text = h("p", procedure.state === "created" ? "Waiting for the recording." : "Analysing.");
  const link = h("a", { href: `#/live/${id}` }, "Watch the findings as they come");
  const analysis = h("div.card.analysing", text, bar, link);
  fill(root, top, upload || analysis);
  let refreshing = null;
  function onFindings({ at_seconds }) {
    if (!analysis.isConnected) fill(root, top, analysis);
    // The recording's length, and any details in its header, are known once analysis has begun.
    refreshing ??= refresh().catch(() => (refreshing = null));
    const { total_seconds } = procedure.progress;
    const done = Math.max(0, at_seconds - (procedure.from_seconds ?? 0));
    if (total_seconds) bar.value = done / total_seconds;
    const total = total_seconds ? ` of ${clock(total_seconds)}` : "";
    text.textContent = `Analysed ${clock(done)}${total}.`;
  }
  await followEvents(id, onFindings, signal);
  await procedureView(root, visit);
}

/** The form for an upload that never began, broke off or failed. `shown` returns the procedure. */
async function uploadCard(shown, visit) {
  const recording = await get(`${apiPath(shown())}/recording`, { signal: visit.signal });
  const isReplaceable = ["none", "receiving"].includes(recording.state);
  const [uploader, creator] = [new UploadControls(visit), new ProcedureCreator()];

  async function upload() {
    if (await uploader.send(shown)) show();
  }
  /** An accepted recording never changes, so another one needs a procedure of its own. */
  async function replace() {
    const old = shown();
    const { procedure, model, altered_anatomy, had_intervention } = old;
    const fields = { ...pickContext(old), procedure, model, altered_anatomy, had_intervention };
    const create = (signal) => creator.create(fields, signal);
    if (!(await uploader.send(create))) return creator.cancel();
    if (can("match") && !old.exclusion) {
      await change(old, "PUT", "/exclusion", { reason: "Replaced by another upload" });
    }
    location.hash = `#/procedures/${(await create(visit.signal)).id}`;
  }
  async function remove() {
    if (await askToRemove(shown(), { isAccepted: !isReplaceable })) location.hash = "#/procedures";
  }

  const body = form(
    () => whileDisabled(body, isReplaceable ? upload : replace),
    h("p", uploadExplanation(recording, isReplaceable)),
    uploader.chooser,
    h(
      "div.actions",
      submit("Upload"),
      (isReplaceable || can("admin")) && button("Remove…", remove),
      uploader.progress,
    ),
  );
  return card("Recording", body);
}

function uploadExplanation({ parts }, isReplaceable) {
  if (!isReplaceable) {
    const fate = can("match") ? "this one is excluded" : "a reviewer can then exclude this one";
    return `Another recording makes a new procedure with the same details, and ${fate}.`;
  }
  const storedBytes = parts.reduce((total, part) => total + part.stored_bytes, 0);
  if (!storedBytes) return "This procedure has no recording.";
  return (
    `${megabytes(storedBytes)} of an unfinished upload is stored. Choose the same files to ` +
    "resume it, or other files to replace it."
  );
}
