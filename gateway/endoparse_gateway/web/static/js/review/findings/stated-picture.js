// The picture of a moment that a person has stated. A click on it goes there in the video.

import { clock } from "../../text/format.js";
import { h } from "../../ui/dom.js";

/** `isFrame` picks among the report's `stated_frames`. An unsaved one is shown by a thumbnail. */
export function statedPicture(parts, at_seconds, isFrame) {
  const { draft, pictures, thumbnails } = parts;
  if (at_seconds === null) return h("span.picture.absent.quiet", "No time");
  const frame = draft.report.stated_frames.find(isFrame)?.key_frame;
  const image =
    frame && (pictures.image(frame.at_seconds) ?? thumbnails?.picture(frame.at_seconds));
  const note = frame ? "Loading…" : draft.report.view.notes.no_picture;
  return pictureButton(parts, at_seconds, image ?? h("span.quiet", note));
}

export function pictureButton({ playhead, player }, at_seconds, content) {
  function onclick() {
    playhead.seek(at_seconds);
    player?.element.scrollIntoView({ block: "nearest" });
  }
  const text = `Go to ${clock(at_seconds)}`;
  return h("button.picture", { "aria-label": text, "data-key": text, onclick }, content);
}
