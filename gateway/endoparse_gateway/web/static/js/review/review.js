// Assembles the review page for one report.

import { can } from "../api/session.js";
import { heading } from "../procedure/heading.js";
import { fill, h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";
import { newerNotice } from "./actions/newer-version.js";
import { signingBar } from "./actions/signing.js";
import { askToSplit } from "./actions/splitting.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { allMeasures, headlineMeasures, siteMeasures } from "./panels/measures.js";
import { notices } from "./panels/notices.js";
import { picturePanels } from "./panels/pictures.js";
import { downloadsPanel, modelNote, revisionsPanel } from "./panels/saved-report.js";
import { readOnlyStatements, statementsPanel } from "./panels/statements.js";
import { Draft } from "./state/draft.js";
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
  const { suggestions, findings } = picturePanels(draft, playhead, signal);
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
  const fromView = (draw) => redrawn(() => draw(draft.report.view));
  const runDialog = (ask, options) => draft.runDialog(ask, options);
  const split = () => runDialog(() => askToSplit(draft, playhead), { keepsEdits: false });
  // The same-exam question has its own Split button.
  const canSplit = () => draft.canState && !draft.report.view.same_exam_question;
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
    redrawn(() => modelNote(draft.report.view)),
    h(
      "div.workspace",
      h("div.column.pinned", player?.element, fromView(headlineMeasures)),
      h(
        "div.column",
        suggestions,
        timelinePanel(draft, playhead, editor && whileEditable(editor.element, keyHelp())),
        fromView(siteMeasures),
        editor && whileEditable(statementsPanel(draft, playhead)),
        redrawn(() => !draft.canEdit && readOnlyStatements(draft.report.view)),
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
