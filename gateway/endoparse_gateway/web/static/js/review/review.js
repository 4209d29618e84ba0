// The review of one report, put together.

import { fill, h } from "../dom.js";
import { can } from "../session.js";
import { button } from "../widgets.js";
import { Draft } from "./draft.js";
import { segmentEditor } from "./editor.js";
import { heading } from "./heading.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { allMeasures, headlineMeasures, sites } from "./measures.js";
import { notices } from "./notices.js";
import { picturePanels } from "./pictures.js";
import { Player } from "./player.js";
import { Playhead } from "./playhead.js";
import { downloadsPanel, modelNote, revisionsPanel } from "./record.js";
import { signingBar } from "./signing.js";
import { askToSplit } from "./splitting.js";
import { statedPanel, statementsPanel } from "./statements.js";
import { timeline } from "./timeline.js";

export async function review(root, procedure, { signal, warnOfLoss }) {
  const draft = await Draft.open(procedure, signal);
  const playhead = new Playhead(draft.range);
  const player = can("review") ? new Player(draft, playhead, signal) : null;
  const editor = draft.canEdit ? segmentEditor(draft, playhead) : null;
  const { suggestions, findings } = picturePanels(draft, playhead, signal);
  const isMeasured = !draft.report.problem;
  warnOfLoss(() => draft.hasUnsaved && "Your edits are not saved.");
  listenForKeys({ draft, playhead, player, editor }, signal);

  /** A part that is drawn anew whenever the draft changes. */
  function following(draw, tag = "div.slot", properties = {}) {
    const element = h(tag, properties);
    draft.watch(() => fill(element, draw()));
    return element;
  }
  function onMatched(changed) {
    draft.procedure = changed;
    draft.notify();
  }
  const canSplit = can("review") && !procedure.is_split;
  const split = canSplit && button("Split…", () => askToSplit(draft, playhead));

  fill(
    root,
    following(() => [heading(draft.procedure, onMatched, split), notices(draft)]),
    following(() => modelNote(draft.report)),
    h(
      "div.workspace",
      h(
        "div.column.pinned",
        player?.element,
        isMeasured && following(() => headlineMeasures(draft.report)),
      ),
      h(
        "div.column",
        suggestions,
        timeline(draft, playhead, editor && [editor.element, keyHelp()]),
        isMeasured && following(() => sites(draft.report)),
        draft.canEdit ? statementsPanel(draft, playhead) : statedPanel(draft.report),
        findings,
        isMeasured && following(() => allMeasures(draft.report)),
        downloadsPanel(draft, signal),
        following(() => revisionsPanel(draft)),
      ),
    ),
    draft.canEdit && following(() => signingBar(draft), "div.signing", { role: "status" }),
  );
}
