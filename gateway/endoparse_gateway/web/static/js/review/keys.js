// The review page's keyboard shortcuts.

import { h } from "../ui/dom.js";
import { attempt } from "../ui/widgets.js";
import { cecumAt, move, remove } from "./state/edits.js";
import { shifted } from "./timeline/dragging.js";

const HELP = {
  K: "Play or pause",
  "J L": "Back or forward by 5 s",
  ", .": "Back or forward by 0.2 s",
  C: "The cecum is reached here",
  "I O": "A new segment starts or ends here",
  A: "Add that segment",
  Enter: "Select the focused segment, and go to it",
  "← →": "The previous or next segment of the track",
  "Shift+← Shift+→": "Move the segment by 1 s",
  "[ ]": "The segment starts or ends here",
  Delete: "Remove the segment",
  Z: "Undo",
};

export function keyHelp() {
  const line = ([keys, text]) =>
    h(
      "div",
      h(
        "dt",
        keys.split(" ").map((key) => h("kbd", key)),
      ),
      h("dd", text),
    );
  const mouse = "Drag a segment to move it, an end to resize it, or along a track to add one.";
  const list = h("dl.keys", Object.entries(HELP).map(line));
  return h("details", h("summary", "Keys and mouse"), h("p.quiet", mouse), list);
}

export function listenForKeys({ draft, playhead, player, editor }, signal) {
  const moveEnd = (name) => () => {
    const period = { [name]: playhead.at_seconds };
    return isFinding(draft.selected) && applyToSelected(draft, (each) => move(each, period));
  };
  const watching = {
    k: () => player?.toggle(),
    j: () => playhead.step(-5),
    l: () => playhead.step(5),
    ",": () => playhead.step(-0.2),
    ".": () => playhead.step(0.2),
  };
  const editing = {
    c: () => draft.report.procedure === "colonoscopy" && draft.apply(cecumAt(playhead.at_seconds)),
    i: () => editor.markNew("start"),
    o: () => editor.markNew("end"),
    a: () => editor.submitNew(),
    z: () => draft.undo(),
    "[": moveEnd("start_seconds"),
    "]": moveEnd("end_seconds"),
  };
  function onKey(event) {
    if (event.target.matches("input:not([type=checkbox]), textarea")) return;
    if (document.querySelector("dialog")) return;
    // A focused select would otherwise change its option when one of these keys is pressed.
    const isChoosing = /^(\S|Arrow(Left|Right)|Page.*|Home|End)$/.test(event.key);
    if (event.target.matches("select") && isChoosing) run(event, () => {});
    run(event, { ...watching, ...(draft.canEdit && editing) }[event.key.toLowerCase()]);
  }
  addEventListener("keydown", onKey, { signal });
}

export function onRulerKey(event, playhead) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageDown: -30, PageUp: 30, Home: -1e6, End: 1e6 };
  run(event, event.key in steps && (() => playhead.step(steps[event.key])));
}

export function onSegmentKey(event, segment, draft, playhead) {
  function goTo(other) {
    draft.select(other);
    playhead.seek(other.start_seconds);
  }
  function edit(makeEdit) {
    if (segment !== draft.selected) draft.select(segment);
    return draft.canEdit && applyToSelected(draft, makeEdit);
  }
  function arrow(direction) {
    const nudge = (each) => move(each, shifted(each, direction, draft.range));
    if (event.shiftKey) return isFinding(segment) && edit(nudge);
    const track = draft.report.segments.filter(({ label }) => label === segment.label);
    return goTo(track[track.indexOf(segment) + direction] ?? segment);
  }
  const actions = {
    Enter: () => goTo(segment),
    " ": () => goTo(segment),
    ArrowLeft: () => arrow(-1),
    ArrowRight: () => arrow(1),
    Delete: () => edit(remove),
    Backspace: () => edit(remove),
  };
  run(event, actions[event.key]);
}

const applyToSelected = (draft, makeEdit) =>
  draft.applyQueued(({ selected }) => selected && makeEdit(selected));

/** Keys do not move a suggestion, because moving it would confirm it by accident. */
const isFinding = (segment) => segment && segment.basis !== "suggested";

function run(event, action) {
  // Many keyboards need AltGr for a bracket, and Windows reports that as Ctrl and Alt.
  const isModified = (event.ctrlKey || event.altKey) && !"[]".includes(event.key);
  if (!action || isModified || event.metaKey) return;
  event.preventDefault();
  attempt(action);
}
