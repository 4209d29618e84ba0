// The panel in which a reviewer chooses the photograph of each landmark.

import { clock, roundedToMs } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { h } from "../../ui/dom.js";
import { attempt, button, card } from "../../ui/widgets.js";
import { choosePhotograph } from "../state/finding-edits.js";
import { statedPicture } from "./stated-picture.js";

export function photographsPanel(parts) {
  const { draft, playhead } = parts;
  const { procedure, photos, statements, view } = draft.report;
  const photoTimes = photos.map((each) => roundedToMs((each.start_seconds + each.end_seconds) / 2));

  function controls(landmark, title, chosenSeconds) {
    const choose = (at_seconds) => draft.apply(choosePhotograph(landmark, at_seconds));
    const times = new Set([...photoTimes, chosenSeconds ?? []].flat());
    const option = (at) => h("option", { value: at }, `${kindAt(at)} at ${clock(at)}`);
    const onchange = ({ target }) => attempt(() => choose(target.value ? +target.value : null));
    const properties = { "aria-label": title, "data-key": landmark, onchange };
    return [
      h(
        "select",
        { ...properties, value: chosenSeconds ?? "" },
        h("option", { value: "" }, "Not chosen"),
        [...times].map(option),
      ),
      button("Use this moment", () => choose(playhead.at_seconds), {
        "aria-label": `Use this moment for: ${title}`,
      }),
    ];
  }

  function kindAt(at_seconds) {
    const holds = (each) => each.start_seconds <= at_seconds && at_seconds <= each.end_seconds;
    return photos.some(holds) ? "Photo" : "Frame";
  }

  function figure(landmark) {
    const title = wording.landmarks[landmark];
    const isThis = (each) => each.landmark === landmark;
    const at_seconds = statements.photographs.find(isThis)?.at_seconds ?? null;
    if (at_seconds === null && !draft.canEdit) return null;
    return h(
      "figure",
      h("figcaption", h("b", title), !draft.canEdit && ` ${clock(at_seconds)}`),
      draft.canEdit && controls(landmark, title, at_seconds),
      at_seconds !== null && statedPicture(parts, at_seconds, isThis),
    );
  }

  const figures = wording.procedure_landmarks[procedure].map(figure).filter(Boolean);
  const documentation = view.findings?.particulars["Cecal photo-documentation"];
  return (
    figures.length > 0 &&
    card(
      "Photographs of landmarks",
      h("div.pictures.landmarks", figures),
      draft.canEdit &&
        documentation &&
        h("p.quiet", `Cecal photo-documentation. ${documentation}.`),
    )
  );
}
