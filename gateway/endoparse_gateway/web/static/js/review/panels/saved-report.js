// The panels about the saved report: its revisions, its downloads and its model.

import { download, pause } from "../../api/http.js";
import { can } from "../../api/session.js";
import { statusBadge } from "../../procedure/badges.js";
import { localTime } from "../../text/dates.js";
import { capitalized } from "../../text/format.js";
import { h } from "../../ui/dom.js";
import { badge, button, card } from "../../ui/widgets.js";
import { originText } from "../state/versions.js";

const FORMATS = { html: "HTML", pdf: "PDF", fhir: "FHIR", hl7: "HL7" };
const VIDEO_POLL_SECONDS = 2;

export function revisionsPanel(draft) {
  function item(revision) {
    const { number, created_at, status, standing } = revision;
    const isReplaced = ["superseded", "withdrawn"].includes(standing);
    return h(
      "li",
      h(
        "div",
        h("b", `${number}. `),
        originText(revision),
        h("div.quiet", localTime(created_at), standing === "current" && " · the report"),
      ),
      isReplaced ? badge(capitalized(standing)) : statusBadge(status),
      button("PDF", () => saveReport(draft, "pdf", number), {
        "aria-label": `Revision ${number} as PDF`,
      }),
    );
  }
  return card("Revisions", h("ul.revisions", draft.seen.revisions.map(item).reverse()));
}

export function downloadsPanel(draft, signal) {
  const [note, progress] = [h("p.quiet"), h("p.quiet", { role: "status" })];
  draft.watch(() => {
    const unsaved = draft.edits.length ? ", without your unsaved edits" : "";
    note.textContent = `The report is revision ${draft.procedure.report_revision}${unsaved}.`;
  });
  async function saveVideo() {
    progress.textContent = "Making the redacted video. It downloads if you stay on this page.";
    await downloadWhenReady(draft, signal).finally(() => (progress.textContent = ""));
  }
  const reports = Object.entries(FORMATS).map(([format, title]) =>
    button(title, () => saveReport(draft, format, draft.procedure.report_revision)),
  );
  const video = can("review") && button("Redacted video", saveVideo);
  return card("Download", note, h("div.actions", reports, video), progress);
}

export function modelNote({ model_title, model_validation, terms }) {
  return h("p.validation", h("b", model_title), ` ${model_validation} ${terms}`);
}

/** The file's name holds no patient details, because it stays in the browser's download history. */
async function saveReport(draft, format, revision) {
  // If the patient has been changed, the file would not name the patient shown on this page.
  await draft.requireCurrent();
  const { path, procedure } = draft;
  const name = `${procedure.id}-r${revision}.${format === "fhir" ? "fhir.json" : format}`;
  return download(`${path}/report`, name, { query: { format, revision } });
}

async function downloadWhenReady({ path }, signal) {
  for (;;) {
    try {
      return await download(`${path}/redacted-video`, "redacted.mp4", { signal });
    } catch (error) {
      if (error.reason !== "VIDEO_NOT_READY") throw error;
    }
    await pause(VIDEO_POLL_SECONDS, signal);
  }
}
