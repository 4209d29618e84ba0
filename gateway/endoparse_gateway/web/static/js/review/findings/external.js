// The panel of findings that another system, such as a polyp detector, suggests.

import { post } from "../../api/http.js";
import { clock } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { badge, button, card } from "../../ui/widgets.js";
import { nearest } from "../storyboard/thumbnails.js";
import { askForLesion } from "./lesions.js";
import { Loaded } from "./loaded.js";
import { pictureButton } from "./stated-picture.js";

// The playhead moves in tenths of a second.
const SAME_MOMENT_SECONDS = 0.11;

export function externalPanel(parts) {
  const [{ draft, playhead, player, thumbnails }, element] = [parts, h("div.slot")];
  const loaded = new Loaded(parts, "/external-findings", draw);
  let showsDismissed = false;
  const all = () => loaded.value?.findings ?? [];
  const isConfirmed = ({ id }) => draft.statements.lesions.some((each) => each.id === id);
  const isDismissed = (finding) => finding.dismissed_by !== null && !isConfirmed(finding);

  function actions(finding, text) {
    const { id, at_seconds } = finding;
    const act = (verb, action, kind) =>
      button(verb, action, { kind, "aria-label": `${verb} ${text}`, "data-key": `${verb} ${id}` });
    const send = (method) => () =>
      post(`${draft.path}/external-findings/${id}:${method}`).finally(() => loaded.reload());
    if (isConfirmed(finding)) return badge("Confirmed as a lesion", "person");
    if (isDismissed(finding)) {
      const by = h("span.quiet", `Dismissed by ${finding.dismissed_by}`);
      return [by, draft.canEdit && act("Restore", send("restore"))];
    }
    const confirm = () => askForLesion(draft, { id, at_seconds });
    return draft.canEdit && [act("Confirm…", confirm, "primary"), act("Dismiss", send("dismiss"))];
  }

  function figure(finding) {
    const { at_seconds, label, system, confidence, phase } = finding;
    const [title, when] = [label ?? "Finding", clock(at_seconds)];
    function withBoxes(image) {
      const element = h("span", image);
      image.addEventListener("load", () =>
        element.append(boxes([finding], draft.report, image.naturalWidth / image.naturalHeight)),
      );
      return element;
    }
    const picture = thumbnails?.picture(at_seconds, withBoxes);
    return h(
      isConfirmed(finding) || isDismissed(finding) ? "figure.finding" : "figure.finding.suggested",
      picture && pictureButton(parts, at_seconds, picture),
      h(
        "figcaption",
        h("div", h("b", title), ` ${when} `, badge(wording.phases[phase])),
        h("div.quiet", system, confidence !== null && ` · score ${confidence.toFixed(2)}`),
        h("div.actions", actions(finding, `${title} at ${when}`)),
      ),
    );
  }

  function draw() {
    const dismissedCount = all().filter(isDismissed).length;
    function toggle() {
      showsDismissed = !showsDismissed;
      draw();
    }
    const shown = all().filter((each) => showsDismissed || !isDismissed(each));
    const advice =
      "None is in the report until you confirm it. A small picture may be half a second off, " +
      "so click it to see the box on its own frame.";
    const toggleText = `${showsDismissed ? "Hide" : "Show"} the ${dismissedCount} dismissed`;
    fill(
      element,
      loaded.failure("Other systems' suggestions"),
      all().length > 0 &&
        card(
          "Suggested by other systems",
          thumbnails && h("p.quiet", advice),
          shown.length > 0 && h("div.findings", shown.map(figure)),
          dismissedCount > 0 && h("div.actions", button(toggleText, toggle)),
        ),
    );
    drawOnVideo();
  }

  /** A box describes one frame, so it is not left on the video as that plays on. */
  function drawOnVideo() {
    const isNow = ({ at_seconds }) =>
      Math.abs(at_seconds - playhead.at_seconds) < SAME_MOMENT_SECONDS;
    const now = all().filter((each) => isNow(each) && !isDismissed(each));
    player?.drawOver(now.length > 0 && ((aspect) => boxes(now, draft.report, aspect)));
  }

  playhead.watch(drawOnVideo);
  return element;
}

/** Boxes are fractions of the whole frame, and pictures show only the endoscope's part of that. */
function boxes(findings, { storyboard, key_frames }, aspect) {
  const element = h("span.boxes");
  element.style.setProperty("--aspect", aspect);
  const crop = nearest([...storyboard, ...key_frames], findings[0].at_seconds)?.crop;
  if (!crop) return element;
  const [left, top, right, bottom] = crop;
  const across = (fraction) => `${(100 * fraction) / (right - left)}%`;
  const down = (fraction) => `${(100 * fraction) / (bottom - top)}%`;
  for (const box of findings.flatMap((each) => each.boxes)) {
    const style = {
      left: across(box.left - left),
      top: down(box.top - top),
      width: across(box.right - box.left),
      height: down(box.bottom - box.top),
    };
    element.append(h("i", { style }));
  }
  return element;
}
