// Drawing the timeline: a track for each label, under one playhead.

import { fill, h } from "../dom.js";
import { clock, humanized, missingText, periodText } from "../format.js";
import { attempt, card } from "../widgets.js";
import { labelTitle, wording } from "../wording.js";
import { enableDragging } from "./dragging.js";
import { check, described } from "./edits.js";
import { onRulerKey, onSegmentKey } from "./keys.js";

const TICK_STEPS_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600];
const MIN_TICK_PX = 70;
const ZOOMS = [1, 4, 16, 64];
const BASES = {
  model: "Found by the model",
  person: "Stated by a person",
  suggested: "Only suggested",
};

export function timeline(draft, playhead, ...below) {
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
    const text = `${described(segment)}, ${BASES[segment.basis].toLowerCase()}`;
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

  function track(label) {
    const { segments, candidates } = draft.report;
    const [own, selected] = [segments.filter((each) => each.label === label), draft.selected];
    // One stop a track: a long exam has hundreds of segments.
    const tabStop = own.includes(selected) ? selected : own[0];
    return h(
      "div.track",
      { role: "group", "aria-label": labelTitle(label), "data-label": label },
      unseenStretches(draft.report).map(({ period, look, title }) =>
        h(`i.bar.${look}`, { style: placed(period), title }),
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
        // The sheet would seek to the pointer, which on a long exam is seconds away.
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
    const labels = shownLabels(draft);
    const hadFocus = tracks.contains(document.activeElement.closest(".track"));
    const hasPhotos = draft.report.photos.length > 0;
    grid.classList.toggle("dense", labels.length > 12);
    fill(
      names,
      h("div.corner.quiet", draft.canEdit && "Checked"),
      labels.map((l) => name(l, draft)),
      hasPhotos && h("div.name", h("span", "Photos")),
    );
    fill(tracks, labels.map(track), hasPhotos && photoTrack());
    if (hadFocus) (tracks.querySelector("[data-key=selected]") ?? ruler).focus();
    fill(legend, legendOf(draft.report));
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
  return card("Timeline", zoom, grid, legend, below);
}

/** An empty track reads as "looked for and not seen", so a reader is shown no other empty one. */
function shownLabels({ report, canEdit }) {
  const isAssessed = (label) => !report.problem && report.model.kinds[label] !== "absent";
  const { checked } = report.statements;
  const marked = new Set([...report.segments.map(({ label }) => label), ...checked]);
  const labels = new Set([...Object.keys(report.model.kinds), ...marked]);
  return [...labels].filter((label) => canEdit || marked.has(label) || isAssessed(label));
}

function name(label, draft) {
  const isChecked = draft.statements.checked.includes(label);
  const kind = draft.report.model.kinds[label];
  const note = isChecked
    ? !draft.canEdit && "checked"
    : { suggested: "suggested", absent: "not assessed" }[kind];
  const box = h("input", {
    type: "checkbox",
    checked: isChecked,
    title: "I have checked this label throughout: where it has no segment, it was not there",
    "aria-label": `${labelTitle(label)}: checked throughout`,
    "data-key": label,
    onchange: () => attempt(() => draft.apply(check(label, box.checked))),
  });
  const text = h("span", { title: labelTitle(label) }, labelTitle(label));
  return h("div.name", text, note && h("span.quiet", note), draft.canEdit && box);
}

function unseenStretches({ gaps, no_view }) {
  const gapTitle = (gap) =>
    gap.missing_parts.length ? missingText(gap.missing_parts) : `Gap ${periodText(gap)}`;
  return [
    ...gaps.map((period) => ({ period, look: "gap", title: gapTitle(period) })),
    ...no_view.map((period) => ({
      period,
      look: "no-view",
      title: `No live view ${periodText(period)}: ${wording.no_view[period.kind]}`,
    })),
  ];
}

function legendOf({ events, gaps, no_view, photos }) {
  const known = Object.entries(events).filter(([, { value }]) => value !== null);
  return [
    Object.entries(BASES).map(([basis, text]) => h("span", h(`i.bar.${basis}`), text)),
    gaps.length > 0 && h("span", h("i.bar.gap"), "Missing from the recording"),
    no_view.length > 0 && h("span", h("i.bar.no-view"), "No live view"),
    photos.length > 0 && h("span", h("i.bar.photo"), "Photo"),
    known.map(([event, { value }]) => h("span", humanized(event), h("b", clock(value)))),
  ];
}
