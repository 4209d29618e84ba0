// Assembles the review page for one report.

import { can, canForAll } from "../api/session.js";
import { heading } from "../procedure/heading.js";
import { fill, h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";
import { newerNotice } from "./actions/newer-version.js";
import { signingBar } from "./actions/signing.js";
import { askToSplit } from "./actions/splitting.js";
import { externalPanel } from "./findings/external.js";
import { histologyPanel } from "./findings/histology.js";
import { lesionsPanel } from "./findings/lesions.js";
import { photographsPanel } from "./findings/photographs.js";
import { preparationPanel, readOnlyFindings } from "./findings/preparation.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { allMeasures, headlineMeasures, siteMeasures } from "./panels/measures.js";
import { notices, refusalNotice } from "./panels/notices.js";
import { picturePanels } from "./panels/pictures.js";
import { downloadsPanel, modelNote, revisionsPanel } from "./panels/saved-report.js";
import { readOnlyStatements, statementsPanel } from "./panels/statements.js";
import { waitingClipsNotices } from "./panels/waiting-clips.js";
import { Draft } from "./state/draft.js";
import { ReportPictures } from "./state/report-pictures.js";
import { Storyboard } from "./storyboard/storyboard.js";
import { Thumbnails } from "./storyboard/thumbnails.js";
import { segmentEditor } from "./timeline/segment-editor.js";
import { timelinePanel } from "./timeline/timeline.js";
import { Player } from "./video/player.js";
import { Playhead } from "./video/playhead.js";

// After a change, wait this long for the receiver to respond before checking for failed deliveries.
const RECHECK_AFTER_MS = 5000;

export async function review(root, procedure, { signal, setLeaveWarning }) {
  const draft = await Draft.open(procedure, signal);
  const playhead = new Playhead(draft.range);
  const player = can("review") ? new Player(draft, playhead, signal) : null;
  const editor = can("review") ? segmentEditor(draft, playhead) : null;
  const pictures = new ReportPictures(draft, signal);
  const thumbnails = can("review") ? new Thumbnails(draft, signal) : null;
  const parts = { draft, playhead, pictures, thumbnails, player, signal };
  const { suggestions, findings } = picturePanels(parts);
  const showVideo = () => player.element.scrollIntoView({ block: "nearest" });
  setLeaveWarning(() => draft.hasUnsaved && "Your edits are not saved.");
  listenForKeys({ draft, playhead, player, editor }, signal);
  keepChecking(draft, signal);

  /** A part of the page that is redrawn whenever the draft changes. */
  function redrawn(draw, tag = "div.slot", properties = {}) {
    const element = h(tag, properties);
    draft.watch(() => fill(element, draw()));
    return element;
  }
  /** A part with input fields. It is hidden and not redrawn, so that typed text is kept. */
  function whileEditable(...children) {
    const element = h("div.slot", children);
    draft.watch(() => (element.hidden = !draft.canEdit));
    return element;
  }
  function withPictures(panel) {
    const element = redrawn(() => panel(parts));
    pictures.watch(() => fill(element, panel(parts)));
    return element;
  }
  const fromView = (draw) => redrawn(() => draw(draft.report.view));
  const runDialog = (ask, options) => draft.runDialog(ask, options);
  const split = () => runDialog(() => askToSplit(draft, playhead), { keepsEdits: false });
  // The same-exam question has its own Split button.
  const canSplit = () =>
    draft.canState && canForAll("review") && !draft.report.view.same_exam_question;
  function bar() {
    if (draft.newer) return newerNotice(draft);
    return (draft.canEdit || draft.edits.length > 0) && signingBar(draft);
  }

  fill(
    root,
    redrawn(() => [
      heading(draft.procedure, runDialog, canSplit() && button("Split…", split)),
      notices(draft, split),
    ]),
    waitingClipsNotices(parts),
    refusalNotice(parts),
    redrawn(() => modelNote(draft.report.view)),
    h(
      "div.workspace",
      h("div.column.pinned", player?.element, fromView(headlineMeasures)),
      h(
        "div.column",
        suggestions,
        new Storyboard(parts, showVideo).element,
        timelinePanel(parts, editor && whileEditable(editor.element, keyHelp())),
        fromView(siteMeasures),
        editor && whileEditable(statementsPanel(draft, playhead)),
        redrawn(() => !draft.canEdit && readOnlyStatements(draft.report.view)),
        editor && whileEditable(preparationPanel(draft)),
        redrawn(() => !draft.canEdit && readOnlyFindings(draft.report.view)),
        externalPanel(parts),
        withPictures(lesionsPanel),
        histologyPanel(parts),
        withPictures(photographsPanel),
        findings,
        fromView(allMeasures),
        downloadsPanel(draft, signal),
        redrawn(() => revisionsPanel(draft)),
      ),
    ),
    redrawn(bar, "div.signing", { role: "status" }),
  );
}

/**
 * Checks when the tab is shown and after a change. Polling would fill the audit record with reads.
 */
function keepChecking(draft, signal) {
  // An error is ignored here. If the server is unavailable, the user's next action reports it.
  const check = () => document.hidden || draft.check().catch(() => {});
  document.addEventListener("visibilitychange", check, { signal });
  let { etag } = draft.procedure;
  draft.watch(() => {
    if (etag !== draft.procedure.etag) setTimeout(check, RECHECK_AFTER_MS);
    etag = draft.procedure.etag;
  });
}
