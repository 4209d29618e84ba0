// One procedure: its report to review, or else how its recording and its analysis stand.

import { get } from "../api.js";
import { change, pathOf } from "../changes.js";
import { contextOf } from "../context.js";
import { Creation } from "../creation.js";
import { fill, h } from "../dom.js";
import { follow } from "../events.js";
import { askToRemove } from "../excluding.js";
import { clock, megabytes } from "../format.js";
import { form, submit, whileLocked } from "../forms.js";
import { heading } from "../review/heading.js";
import { procedureNotices } from "../review/notices.js";
import { review } from "../review/review.js";
import { show } from "../router.js";
import { can } from "../session.js";
import { Uploader } from "../uploader.js";
import { button, card, messageOf, notice } from "../widgets.js";

export async function procedureView(root, visit) {
  const { id, signal } = visit;
  let procedure = await get(pathOf({ id }), { signal });
  if (procedure.latest_revision) return review(root, procedure, visit);

  const top = h("div.slot");
  const drawTop = () => fill(top, heading(procedure, offer), procedureNotices(procedure));
  async function refresh() {
    procedure = await get(pathOf({ id }), { signal });
    drawTop();
  }
  // The report may have taken this view's place while the dialog was open.
  const offer = (ask) => ask(procedure).finally(() => (top.isConnected ? refresh() : show()));
  const isWaiting = procedure.state !== "processing" && can("submit");
  const upload = isWaiting && (await uploadCard(() => procedure, visit));
  drawTop();
  if (procedure.state === "failed") {
    const why = notice("bad", `There is no report. ${messageOf(procedure.error)}`);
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
    text.textContent = `Analysed ${clock(done)}${total_seconds ? ` of ${clock(total_seconds)}` : ""}.`;
  }
  await follow(id, onFindings, signal);
  await procedureView(root, visit);
}

/** For an upload that never began, broke off or failed. `shown` gives the procedure as shown. */
async function uploadCard(shown, visit) {
  const recording = await get(`${pathOf(shown())}/recording`, { signal: visit.signal });
  const isReplaceable = ["none", "receiving"].includes(recording.state);
  const [uploader, creation] = [new Uploader(visit), new Creation()];

  async function upload() {
    if (await uploader.send(shown)) show();
  }
  /** An accepted recording never changes, so another one needs a procedure of its own. */
  async function replace() {
    const old = shown();
    const { procedure, model, altered_anatomy, had_intervention } = old;
    const fields = { ...contextOf(old), procedure, model, altered_anatomy, had_intervention };
    const create = (signal) => creation.procedureWith(fields, signal);
    if (!(await uploader.send(create))) return creation.cancel();
    if (can("review") && !old.exclusion) {
      await change(old, "PUT", "/exclusion", { reason: "Replaced by another upload" });
    }
    location.hash = `#/procedures/${(await create(visit.signal)).id}`;
  }
  async function remove() {
    if (await askToRemove(shown(), { isAccepted: !isReplaceable })) location.hash = "#/procedures";
  }

  const body = form(
    () => whileLocked(body, isReplaceable ? upload : replace),
    h("p", explanationOf(recording, isReplaceable)),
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

function explanationOf({ parts }, isReplaceable) {
  if (!isReplaceable) {
    const fate = can("review") ? "this one is excluded" : "a reviewer can then exclude this one";
    return `Another recording makes a new procedure with the same details, and ${fate}.`;
  }
  const storedBytes = parts.reduce((total, part) => total + part.stored_bytes, 0);
  if (!storedBytes) return "This procedure has no recording.";
  return (
    `${megabytes(storedBytes)} of an unfinished upload is stored. Choose the same files to go on ` +
    "from there, or others to replace it."
  );
}
