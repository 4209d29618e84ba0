// The pictures behind the findings, and those behind the suggestions.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { clock } from "../format.js";
import { button, card, showFailure } from "../widgets.js";
import { headlines, labelTitle, measureText, measureTitle } from "../wording.js";
import { confirm, described, remove } from "./edits.js";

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

  function picture(frame, at_seconds, text) {
    const jpeg = jpegs.get(frame?.at_seconds);
    let excuse = "No frame here is safe to show";
    if (frame && loadedFor !== askedFor) excuse = "Loading…";
    else if (frame && draft.edits.length) excuse = "The picture comes when you save";
    return h(
      "button.picture",
      { "aria-label": `Go to ${text}`, "data-key": text, onclick: () => playhead.seek(at_seconds) },
      jpeg ? h("img", { alt: "", src: `data:image/jpeg;base64,${jpeg}` }) : h("span.quiet", excuse),
    );
  }

  function finding(frame) {
    const [title, time] = [labelTitle(frame.label), clock(frame.at_seconds)];
    const caption = h("figcaption", h("b", title), ` ${time}`);
    return h("figure", picture(frame, frame.at_seconds, `${title} at ${time}`), caption);
  }

  function suggestion(candidate) {
    const { label, start_seconds, key_frame, measures_if_confirmed: changes } = candidate;
    const text = described(candidate);
    function act(verb, editOf, kind) {
      const apply = () => draft.applyInTurn(({ report }) => editOf(candidate, report));
      return button(verb, apply, { kind, "aria-label": `${verb} ${text}` });
    }
    const effects = headlines(draft.report)
      .filter((name) => name in changes && name !== "cecum_reached")
      .map(
        (name) => `If so, ${measureTitle(name).toLowerCase()}: ${measureText(name, changes[name])}`,
      );
    return h(
      "figure.candidate",
      picture(key_frame, start_seconds, `suggested ${text}`),
      h(
        "figcaption",
        h("div", h("b", `${labelTitle(label)}?`), ` ${clock(start_seconds)}`),
        h("div.quiet", `Score ${candidate.confidence.toFixed(2)}`),
        effects.map((effect) => h("div.quiet", effect)),
        draft.canEdit &&
          h("div.actions", act("Confirm", confirm, "primary"), act("Dismiss", remove)),
      ),
    );
  }

  function draw() {
    const { candidates, key_frames, measures } = draft.report;
    const lacksCecum =
      measures.cecum_reached?.reason === "needs_confirmation" &&
      !candidates.some(({ label }) => label === "cecum");
    // The cecum first: withdrawal time waits on it.
    const ranked = candidates.toSorted((a, b) => (b.label === "cecum") - (a.label === "cecum"));
    fill(
      suggestions,
      (candidates.length > 0 || lacksCecum) &&
        card(
          "To confirm",
          h(
            "p.quiet",
            "Only suggestions: no measure uses them, and the right moment may not be among them.",
          ),
          lacksCecum &&
            h("p", "No cecum is suggested, which does not mean that it was not reached."),
          h("div.pictures", ranked.map(suggestion)),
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
