// One procedure: its report to review, or else how its analysis stands.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { follow } from "../events.js";
import { clock } from "../format.js";
import { heading } from "../review/heading.js";
import { review } from "../review/review.js";
import { messageOf, notice } from "../widgets.js";

export async function procedureView(root, visit) {
  const { id, signal } = visit;
  let procedure = await get(`v1/procedures/${id}`, { signal });
  if (!procedure.latest_revision && procedure.state !== "failed") {
    await waitForAnalysis(root, procedure, signal);
    procedure = await get(`v1/procedures/${id}`, { signal });
  }
  if (procedure.latest_revision) return review(root, procedure, visit);
  fill(
    root,
    heading(procedure),
    notice("bad", `There is no report. ${messageOf(procedure.error)}`),
  );
}

async function waitForAnalysis(root, procedure, signal) {
  const { id } = procedure;
  const bar = h("progress", { "aria-label": "Analysis" });
  const text = h("p", procedure.state === "created" ? "Waiting for the recording." : "Analysing.");
  const link = h("a", { href: `#/live/${id}` }, "Watch the findings as they come");
  const top = h("div", heading(procedure));
  fill(root, top, h("div.card.analysing", text, bar, link));

  let refreshing = null;
  function onFindings({ at_seconds }) {
    // The recording's length, and any details in its header, are known once analysis has begun.
    refreshing ??= get(`v1/procedures/${id}`, { signal }).then(
      (fresh) => fill(top, heading((procedure = fresh))),
      () => (refreshing = null),
    );
    const { total_seconds } = procedure.progress;
    const done = Math.max(0, at_seconds - (procedure.from_seconds ?? 0));
    if (total_seconds) bar.value = done / total_seconds;
    text.textContent = `Analysed ${clock(done)}${total_seconds ? ` of ${clock(total_seconds)}` : ""}.`;
  }
  await follow(id, onFindings, signal);
}
