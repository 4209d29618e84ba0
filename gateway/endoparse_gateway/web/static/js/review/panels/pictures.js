// Lays out the pictures of a report's key frames and candidates.

import { fill, h } from "../../ui/dom.js";
import { button, card } from "../../ui/widgets.js";
import { confirm, remove, segmentText } from "../state/edits.js";

export function picturePanels({ draft, playhead, pictures }) {
  const [suggestions, findings] = [h("div.slot"), h("div.slot")];

  function picture(figure, seek_seconds, text) {
    const hasFrame = figure.at_seconds !== null;
    let placeholder = draft.report.view.notes.no_picture;
    if (hasFrame && pictures.isLoading) placeholder = "Loading…";
    else if (hasFrame && pictures.error) placeholder = "The picture could not be loaded";
    else if (hasFrame && draft.edits.length) placeholder = "Save to see the picture";
    const seek = () => playhead.seek(seek_seconds);
    return h(
      "button.picture",
      { "aria-label": `Go to ${text}`, "data-key": text, onclick: seek },
      pictures.image(figure.at_seconds) ?? h("span.quiet", placeholder),
    );
  }

  function caption({ title, when, notes }, ...actions) {
    const lines = notes.map((note) => h("div.quiet", note));
    return h("figcaption", h("div", h("b", title), ` ${when}`), lines, actions);
  }

  function finding(figure) {
    const text = `${figure.title} at ${figure.when}`;
    return h("figure", picture(figure, figure.at_seconds, text), caption(figure));
  }

  function suggestion(figure) {
    const candidate = draft.report.candidates[figure.candidate_index];
    const text = segmentText(candidate);
    function act(verb, makeEdit, kind) {
      const apply = () => draft.applyQueued(({ report }) => makeEdit(candidate, report));
      return button(verb, apply, { kind, "aria-label": `${verb} ${text}` });
    }
    const actions =
      draft.canEdit && h("div.actions", act("Confirm", confirm, "primary"), act("Dismiss", remove));
    return h(
      "figure.candidate",
      picture(figure, candidate.start_seconds, `suggested ${text}`),
      caption(figure, actions),
    );
  }

  function draw() {
    const { candidates, cecum_advice, key_frames, notes } = draft.report.view;
    fill(
      suggestions,
      (candidates.length > 0 || cecum_advice) &&
        card(
          "To confirm",
          h("p.quiet", notes.candidates),
          cecum_advice && h("p", cecum_advice),
          h("div.pictures", candidates.map(suggestion)),
        ),
    );
    fill(
      findings,
      key_frames.length > 0 && card("Key pictures", h("div.pictures", key_frames.map(finding))),
    );
  }

  draft.watch(draw);
  pictures.watch(draw);
  return { suggestions, findings };
}
