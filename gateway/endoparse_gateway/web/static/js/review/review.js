// The review of one report, put together.

import { fill, h } from "../dom.js";
import { can } from "../session.js";
import { button } from "../widgets.js";
import { Draft } from "./draft.js";
import { segmentEditor } from "./editor.js";
import { heading } from "./heading.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { allMeasures, headlineMeasures, siteMeasures } from "./measures.js";
import { newerNotice } from "./newer.js";
import { notices } from "./notices.js";
import { picturePanels } from "./pictures.js";
import { Player } from "./player.js";
import { Playhead } from "./playhead.js";
import { downloadsPanel, modelNote, revisionsPanel } from "./record.js";
import { signingBar } from "./signing.js";
import { askToSplit } from "./splitting.js";
import { statedPanel, statementsPanel } from "./statements.js";
import { timeline } from "./timeline.js";

// Long enough for a receiver to have answered the delivery that a change causes.
const RECHECK_AFTER_MS = 5000;

export async function review(root, procedure, { signal, warnOfLoss }) {
  const draft = await Draft.open(procedure, signal);
  const playhead = new Playhead(draft.range);
  const player = can("review") ? new Player(draft, playhead, signal) : null;
  const editor = can("review") ? segmentEditor(draft, playhead) : null;
  const { suggestions, findings } = picturePanels(draft, playhead, signal);
  warnOfLoss(() => draft.hasUnsaved && "Your edits are not saved.");
  listenForKeys({ draft, playhead, player, editor }, signal);
  keepChecking(draft, signal);

  /** A part that is drawn anew whenever the draft changes. */
  function following(draw, tag = "div.slot", properties = {}) {
    const element = h(tag, properties);
    draft.watch(() => fill(element, draw()));
    return element;
  }
  /** A part that holds what is being typed, and so is hidden instead of being drawn anew. */
  function whileEditable(...children) {
    const element = h("div.slot", children);
    draft.watch(() => (element.hidden = !draft.canEdit));
    return element;
  }
  const measured = (draw) => following(() => draw(draft.report.view));
  const offer = (ask, options) => draft.offer(ask, options);
  const split = () => offer(() => askToSplit(draft, playhead), { keepsEdits: false });
  // Beside "Same exam" it has a button already.
  const canSplit = () => draft.canState && !draft.report.view.same_exam_question;
  function bar() {
    if (draft.newer) return newerNotice(draft);
    return (draft.canEdit || draft.edits.length > 0) && signingBar(draft);
  }

  fill(
    root,
    following(() => [
      heading(draft.procedure, offer, canSplit() && button("Split…", split)),
      notices(draft, split),
    ]),
    following(() => modelNote(draft.report.view)),
    h(
      "div.workspace",
      h("div.column.pinned", player?.element, measured(headlineMeasures)),
      h(
        "div.column",
        suggestions,
        timeline(draft, playhead, editor && whileEditable(editor.element, keyHelp())),
        measured(siteMeasures),
        editor && whileEditable(statementsPanel(draft, playhead)),
        following(() => !draft.canEdit && statedPanel(draft.report)),
        findings,
        measured(allMeasures),
        downloadsPanel(draft, signal),
        following(() => revisionsPanel(draft)),
      ),
    ),
    following(bar, "div.signing", { role: "status" }),
  );
}

/** There is no polling, since each look is audited as the person's reading of the record. */
function keepChecking(draft, signal) {
  // If the server is out of reach, the next thing that the person does will say so.
  const check = () => document.hidden || draft.check().catch(() => {});
  document.addEventListener("visibilitychange", check, { signal });
  let { etag } = draft.procedure;
  draft.watch(() => {
    if (etag !== draft.procedure.etag) setTimeout(check, RECHECK_AFTER_MS);
    etag = draft.procedure.etag;
  });
}
