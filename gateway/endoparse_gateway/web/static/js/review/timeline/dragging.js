// Pointer input on the timeline. A click seeks, and a drag moves, resizes or draws a segment.

import { roundedToMs } from "../../text/format.js";
import { h } from "../../ui/dom.js";
import { attempt } from "../../ui/widgets.js";
import { add, move } from "../state/edits.js";

const MIN_DRAG_PX = 5;
const EDGE_PX = 7;

/** Moves a period by `seconds`, or as far as `range` allows. */
export function shifted({ start_seconds, end_seconds }, seconds, range) {
  const [least, most] = [range.start_seconds - start_seconds, range.end_seconds - end_seconds];
  const by = Math.min(Math.max(seconds, least), most);
  return {
    start_seconds: roundedToMs(start_seconds + by),
    end_seconds: roundedToMs(end_seconds + by),
  };
}

/** The time under the pointer, to a tenth of a second. */
export function pointedSeconds(sheet, { start_seconds, end_seconds }, { clientX }) {
  const { left, width } = sheet.getBoundingClientRect();
  const at = start_seconds + ((clientX - left) / width) * (end_seconds - start_seconds);
  return Math.min(Math.max(Math.round(at * 10) / 10, start_seconds), end_seconds);
}

export function enableDragging(sheet, draft, playhead, placed) {
  const secondsAt = (event) => pointedSeconds(sheet, draft.range, event);

  /** Returns a function from the time where the drag ends to the period that the drag gives. */
  function dragResult(press, segment) {
    const from = secondsAt(press);
    const between = (one) => (other) => ({
      start_seconds: Math.min(one, other),
      end_seconds: Math.max(one, other),
    });
    if (!segment) return between(from);
    const { left, right, width } = press.target.getBoundingClientRect();
    const edgePx = Math.min(EDGE_PX, width / 3);
    if (press.clientX < left + edgePx) return between(segment.end_seconds);
    if (press.clientX > right - edgePx) return between(segment.start_seconds);
    return (to) => shifted(segment, to - from, draft.range);
  }

  sheet.addEventListener("pointerdown", (press) => {
    if (press.button !== 0) return;
    const { segment } = press.target;
    const track = press.target.closest(".track");
    // An accidental drag must not confirm a suggestion, and a swipe to scroll must not edit.
    const isEditing =
      track && draft.canEdit && segment?.basis !== "suggested" && press.pointerType !== "touch";
    const shape = isEditing && dragResult(press, segment);
    const [ghost, pressed] = [h("i.bar.ghost"), new AbortController()];
    let period = null;

    function onMove(event) {
      if (!period && Math.abs(event.clientX - press.clientX) < MIN_DRAG_PX) return;
      if (!shape) return playhead.seek(secondsAt(event));
      period = shape(secondsAt(event));
      Object.assign(ghost.style, placed(period));
      track.append(ghost);
    }

    function onEnd(event) {
      pressed.abort();
      ghost.remove();
      if (event.type === "pointercancel") return;
      if (period) {
        const edit = segment
          ? move(segment, period)
          : add({ label: track.dataset.label, ...period });
        attempt(() => draft.apply(edit));
      } else {
        playhead.seek(secondsAt(event));
        if (track) draft.select(segment);
      }
    }

    const options = { signal: pressed.signal };
    addEventListener("pointermove", onMove, options);
    addEventListener("pointerup", onEnd, options);
    addEventListener("pointercancel", onEnd, options);
  });
}
