// Draws the timeline, with a track for each label and one playhead across them.

import { clock } from "../../text/format.js";
import { fill, h } from "../../ui/dom.js";
import { attempt, card } from "../../ui/widgets.js";
import { onRulerKey, onSegmentKey } from "../keys.js";
import { check, segmentText } from "../state/edits.js";
import { enableDragging } from "./dragging.js";
import { hoverPicture } from "./hovering.js";

const TICK_STEPS_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600];
const MIN_TICK_PX = 70;
const ZOOMS = [1, 4, 16, 64];

export function timelinePanel({ draft, playhead, thumbnails }, ...below) {
  const { start_seconds, end_seconds } = draft.range;
  const percent = (seconds) => `${(100 * seconds) / (end_seconds - start_seconds)}%`;
  const placed = (period) => ({
    left: percent(period.start_seconds - start_seconds),
    width: percent(period.end_seconds - period.start_seconds),
  });
  const ruler = h("div.ruler", {
    role: "slider",
    tabindex: 0,
    "aria-label": "Position",
    "aria-valuemin": start_seconds,
    "aria-valuemax": end_seconds,
    onkeydown: (event) => onRulerKey(event, playhead),
  });
  const [names, tracks, needle] = [h("div.names"), h("div"), h("div.needle")];
  const sheet = h("div.sheet", ruler, tracks, needle);
  const scroller = h("div.scroller", sheet);
  const grid = h("div.timeline", names, scroller);
  const legend = h("p.legend.quiet");

  function drawTicks() {
    const leastSeconds = ((end_seconds - start_seconds) * MIN_TICK_PX) / sheet.clientWidth;
    const step = TICK_STEPS_SECONDS.find((each) => each >= leastSeconds) ?? 7200;
    const ticks = [];
    const lastSeconds = end_seconds - leastSeconds / 2;
    for (let at = Math.ceil(start_seconds / step) * step; at < lastSeconds; at += step) {
      ticks.push(h("span", { style: { left: percent(at - start_seconds) } }, clock(at)));
    }
    fill(ruler, ticks);
  }

  function moveNeedle() {
    needle.style.left = percent(playhead.at_seconds - start_seconds);
    ruler.ariaValueNow = playhead.at_seconds;
    ruler.ariaValueText = clock(playhead.at_seconds);
    const x = needle.offsetLeft - scroller.scrollLeft;
    if (x < 0 || x > scroller.clientWidth) scroller.scrollLeft += x - scroller.clientWidth / 2;
  }

  function bar(segment, isTabStop) {
    const isSelected = segment === draft.selected;
    const basis = draft.report.view.timeline.legend[segment.basis];
    const text = `${segmentText(segment)}, ${basis.toLowerCase()}`;
    const element = h(`button.bar.${segment.basis}`, {
      style: placed(segment),
      title: text,
      tabindex: isTabStop ? 0 : -1,
      "aria-label": text,
      "aria-pressed": String(isSelected),
      "data-label": segment.label,
      "data-key": isSelected ? "selected" : text,
      onkeydown: (event) => onSegmentKey(event, segment, draft, playhead),
    });
    return Object.assign(element, { segment });
  }

  function track({ label, title }) {
    const { segments, candidates, view } = draft.report;
    const [own, selected] = [segments.filter((each) => each.label === label), draft.selected];
    // Each track has one tab stop, because a long exam has hundreds of segments.
    const tabStop = own.includes(selected) ? selected : own[0];
    return h(
      "div.track",
      { role: "group", "aria-label": title, "data-label": label },
      view.timeline.unseen.map(({ left, width, style, tooltip }) =>
        h(`i.bar.${style}`, {
          style: { left: `${100 * left}%`, width: `${100 * width}%` },
          title: tooltip,
        }),
      ),
      candidates
        .filter((each) => each.label === label)
        .map((each) => h("i.bar.suggested", { style: placed(each) })),
      own.map((segment) => bar(segment, segment === tabStop)),
    );
  }

  function photoTrack() {
    const mark = (photo) =>
      h("button.bar.photo", {
        style: placed(photo),
        title: `Photo at ${clock(photo.start_seconds)}`,
        "data-key": `photo ${photo.start_seconds}`,
        // Otherwise the click would seek to the pointer, which on a long exam can be seconds off.
        onpointerdown: (event) => event.stopPropagation(),
        onclick: () => playhead.seek((photo.start_seconds + photo.end_seconds) / 2),
      });
    return h(
      "div.photos",
      { role: "group", "aria-label": "Photos" },
      draft.report.photos.map(mark),
    );
  }

  function draw() {
    const { timeline } = draft.report.view;
    const rows = timeline.rows.filter((row) => draft.canEdit || !row.is_for_editing_only);
    const hadFocus = tracks.contains(document.activeElement.closest(".track"));
    const hasPhotos = draft.report.photos.length > 0;
    grid.classList.toggle("dense", rows.length > 12);
    fill(
      names,
      h("div.corner.quiet", draft.canEdit && "Checked"),
      rows.map((row) => name(row, draft)),
      hasPhotos && h("div.name", h("span", "Photos")),
    );
    fill(tracks, rows.map(track), hasPhotos && photoTrack());
    if (hadFocus) (tracks.querySelector("[data-key=selected]") ?? ruler).focus();
    fill(legend, drawLegend(timeline));
  }

  function setZoom({ target }) {
    sheet.style.width = `${100 * target.value}%`;
    moveNeedle();
  }

  draft.watch(draw);
  playhead.watch(moveNeedle);
  new ResizeObserver(drawTicks).observe(sheet);
  enableDragging(sheet, draft, playhead, placed);
  const zooms = ZOOMS.map((value) => h("option", { value }, `Zoom ${value}×`));
  const zoom = h("select.zoom", { "aria-label": "Zoom", onchange: setZoom }, zooms);
  const hover = thumbnails && hoverPicture(sheet, draft, thumbnails);
  return card("Timeline", zoom, grid, hover, legend, below);
}

function name({ label, title, note }, draft) {
  const isChecked = draft.statements.checked.includes(label);
  // A user who can edit sees the checkbox instead of the word "checked".
  const remark = isChecked ? !draft.canEdit && "checked" : note;
  const box = h("input", {
    type: "checkbox",
    checked: isChecked,
    title: "I have checked the whole video for this label. It occurs only where it has a segment.",
    "aria-label": `${title}: checked throughout`,
    "data-key": label,
    onchange: () => attempt(() => draft.apply(check(label, box.checked))),
  });
  const text = h("span", { title }, title);
  return h("div.name", text, remark && h("span.quiet", remark), draft.canEdit && box);
}

function drawLegend({ legend, events }) {
  return [
    Object.entries(legend).map(([style, meaning]) => h("span", h(`i.bar.${style}`), meaning)),
    events.map(([title, time]) => h("span", title, h("b", time))),
  ];
}
