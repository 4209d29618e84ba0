// Shows a picture of the moment that the pointer is over on the timeline.

import { clock } from "../../text/format.js";
import { h } from "../../ui/dom.js";
import { jpegImage } from "../state/report-pictures.js";
import { nearest } from "../storyboard/thumbnails.js";
import { pointedSeconds } from "./dragging.js";

// One call fetches this many pictures, one for about every STEP_PX of the timeline.
const FETCHED_COUNT = 24;
const STEP_PX = 5;
const WIDTH_PX = 180;

/** Returns the element that shows the picture. */
export function hoverPicture(sheet, draft, thumbnails) {
  const element = h("div.hover", { hidden: true, style: { width: `${WIDTH_PX}px` } });
  let latest = null;

  async function findPicture(at_seconds) {
    const pixelSeconds = draft.report.duration_seconds / sheet.clientWidth;
    const stepSeconds = Math.ceil(STEP_PX * pixelSeconds);
    const lengthSeconds = stepSeconds * FETCHED_COUNT;
    const from = Math.floor(at_seconds / lengthSeconds) * lengthSeconds;
    const strip = await thumbnails.strip(from, from + lengthSeconds, FETCHED_COUNT);
    const found = nearest(strip, at_seconds);
    const isNear = found && Math.abs(found.at_seconds - at_seconds) <= stepSeconds;
    return isNear && !draft.isOutside(at_seconds) ? found : null;
  }

  async function show(event) {
    const at_seconds = pointedSeconds(sheet, draft.range, event);
    const left = Math.min(Math.max(event.clientX - WIDTH_PX / 2, 0), innerWidth - WIDTH_PX);
    const { top, bottom } = sheet.getBoundingClientRect();
    // It goes above the timeline if there is room, so that it hides no track.
    const fitsAbove = top > WIDTH_PX + 40;
    Object.assign(element.style, {
      left: `${left}px`,
      top: `${fitsAbove ? top - 4 : bottom + 4}px`,
      translate: fitsAbove ? "0 -100%" : "",
    });
    latest = event;
    // A picture is only a help here. If the server is unavailable, the next action reports it.
    const found = await findPicture(at_seconds).catch(() => null);
    if (latest !== event) return;
    const time = h("div", clock(found?.at_seconds ?? at_seconds));
    element.replaceChildren(...(found ? [jpegImage(found.jpeg_base64), time] : [time]));
    element.hidden = false;
  }

  function hide() {
    [latest, element.hidden] = [null, true];
  }

  sheet.addEventListener("pointermove", show);
  sheet.addEventListener("pointerleave", hide);
  sheet.addEventListener("wheel", hide, { passive: true });
  return element;
}
