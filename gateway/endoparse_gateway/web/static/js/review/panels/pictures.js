// Lays out the pictures of a report's key frames and candidates.

import { get } from "../../api/http.js";
import { fill, h } from "../../ui/dom.js";
import { button, card, showFailure } from "../../ui/widgets.js";
import { confirm, remove, segmentText } from "../state/edits.js";

export function picturePanels(draft, playhead, signal) {
  const [suggestions, findings] = [h("div.slot"), h("div.slot")];
  const jpegs = new Map();
  let [askedFor, loadedFor] = [null, null];

  async function load(revision) {
    askedFor = revision;
    const { pictures } = await get(`${draft.path}/pictures`, { query: { revision }, signal });
    for (const each of pictures) jpegs.set(each.at_seconds, each.jpeg_base64);
    loadedFor = revision;
    draw();
  }

  function picture(figure, seek_seconds, text) {
    const [jpeg, hasFrame] = [jpegs.get(figure.at_seconds), figure.at_seconds !== null];
    let placeholder = draft.report.view.notes.no_picture;
    if (hasFrame && loadedFor !== askedFor) placeholder = "Loading…";
    else if (hasFrame && draft.edits.length) placeholder = "Save to see the picture";
    const seek = () => playhead.seek(seek_seconds);
    return h(
      "button.picture",
      { "aria-label": `Go to ${text}`, "data-key": text, onclick: seek },
      jpeg
        ? h("img", { alt: "", src: `data:image/jpeg;base64,${jpeg}` })
        : h("span.quiet", placeholder),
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

  draft.watch(() => {
    if (askedFor !== draft.revision.number) load(draft.revision.number).catch(showFailure);
    draw();
  });
  return { suggestions, findings };
}
