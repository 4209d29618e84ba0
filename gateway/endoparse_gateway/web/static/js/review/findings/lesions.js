// The panel that lists polyps and biopsies, and the dialog that states one.

import { newRequestKey } from "../../procedure/changes.js";
import { clock, exactClock, parseClock, periodText } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { h } from "../../ui/dom.js";
import { dialog, input, select } from "../../ui/forms.js";
import { button, card } from "../../ui/widgets.js";
import { lesionDetails, removeLesion, stateLesion } from "../state/finding-edits.js";
import { pictureButton, statedPicture } from "./stated-picture.js";

const SITES = {
  colonoscopy: [
    "Terminal ileum",
    "Cecum",
    "Ascending colon",
    "Hepatic flexure",
    "Transverse colon",
    "Splenic flexure",
    "Descending colon",
    "Sigmoid colon",
    "Rectum",
  ],
  egd: ["Esophagus", "Cardia", "Fundus", "Gastric body", "Angulus", "Antrum", "Duodenum"],
};
const UNSTATED = { kind: "polyp", at_seconds: null, site: null, size_mm: null, removal: null };

/** As in the exports, such as "Polyp 2". */
export const lesionName = ({ kind }, index) => `${wording.lesion_kinds[kind]} ${index + 1}`;

export function lesionsPanel(parts) {
  const { draft, playhead, thumbnails } = parts;
  const { lesions } = draft.report.statements;
  if (!lesions.length && !draft.canEdit) return null;

  function stated(lesion, index) {
    const [name, { id, at_seconds }] = [lesionName(lesion, index), lesion];
    const act = (text, verb, action) =>
      button(text, action, { "aria-label": `${verb} ${name}`, "data-key": `${verb} ${id}` });
    return h(
      "figure.finding",
      statedPicture(parts, at_seconds, ({ lesion_id }) => lesion_id === id),
      h(
        "figcaption",
        h("div", h("b", name), at_seconds !== null && ` ${clock(at_seconds)}`),
        h("div", lesionDetails(lesion).join(" · ")),
        draft.canEdit &&
          h(
            "div.actions",
            act("Edit…", "Edit", () => askForLesion(draft, lesion)),
            act("Delete", "Delete", () => draft.apply(removeLesion(lesion))),
          ),
      ),
    );
  }

  function offered({ at_seconds, ...period }) {
    const when = periodText(period);
    const add = button("Add a lesion…", () => askForLesion(draft, { at_seconds }), {
      "aria-label": `Add a lesion for the tool at ${when}`,
    });
    return h(
      "figure.finding.offered",
      pictureButton(parts, at_seconds, thumbnails.picture(at_seconds)),
      h("figcaption", h("div", h("b", "Tool"), ` ${when}`), h("div.actions", add)),
    );
  }

  const addHere = () => askForLesion(draft, { at_seconds: playhead.at_seconds });
  const figures = [
    ...lesions.map(stated),
    ...(draft.canEdit ? openEpisodes(draft) : []).map(offered),
  ];
  return card(
    "Polyps and biopsies",
    figures.length > 0 && h("div.findings", figures),
    draft.canEdit && h("div.actions", button("Add one at this moment…", addHere)),
  );
}

/** `start` holds the fields to begin with. Without an id, the lesion is a new one. */
export function askForLesion(draft, start) {
  // Histology follows the id, so a deleted lesion's id must never be used again.
  const lesion = { ...UNSTATED, id: newRequestKey(), ...start };
  const isListed = draft.statements.lesions.some(({ id }) => id === lesion.id);
  const action = ({ kind, at_seconds, site = null, size_mm, removal = null }) =>
    draft.apply(
      stateLesion({
        id: lesion.id,
        kind,
        at_seconds: at_seconds ? parseClock(at_seconds) : null,
        site,
        size_mm: size_mm ? Number(size_mm) : null,
        removal,
      }),
    );
  const time = lesion.at_seconds === null ? "" : exactClock(lesion.at_seconds);
  const size = { type: "number", min: 0.1, max: 300, step: "any", value: lesion.size_mm };
  const removals = { "": "Not stated", ...wording.removals };
  const sites = SITES[draft.report.procedure].map((value) => h("option", { value }));
  return dialog(
    { title: "Polyp or biopsy", verb: isListed ? "Apply" : "Add", action },
    h(
      "div.fields",
      select("Kind", "kind", wording.lesion_kinds, { value: lesion.kind }),
      input("Time", "at_seconds", { placeholder: "m:ss", value: time }),
      input("Site", "site", { list: "sites", maxlength: 250, value: lesion.site }),
      input("Size in mm", "size_mm", size),
      select("Removal", "removal", removals, { value: lesion.removal ?? "" }),
    ),
    h("datalist", { id: "sites" }, sites),
    h("p.quiet", "A polyp counts as removed unless you choose otherwise. Save to store it."),
  );
}

/** The tool episodes, seen or suggested, in which no lesion has been stated. */
function openEpisodes({ report: { segments, candidates, key_frames, statements } }) {
  const isTool = ({ label }) => label === "tool";
  const byStart = (one, other) => one.start_seconds - other.start_seconds;
  const episodes = [];
  for (const each of [...segments, ...candidates].filter(isTool).sort(byStart)) {
    const [last, { start_seconds, end_seconds }] = [episodes.at(-1), each];
    if (last && start_seconds - last.end_seconds <= wording.episode_pause_seconds) {
      last.end_seconds = Math.max(last.end_seconds, end_seconds);
    } else episodes.push({ start_seconds, end_seconds });
  }
  const within = (episode) => (each) =>
    each?.at_seconds >= episode.start_seconds && each.at_seconds <= episode.end_seconds;
  const frames = [...key_frames, ...candidates.map((each) => each.key_frame ?? {})].filter(isTool);
  const timed = statements.lesions.filter(({ at_seconds }) => at_seconds !== null);
  return episodes
    .filter((each) => !timed.some(within(each)))
    .map((each) => ({
      ...each,
      at_seconds: frames.find(within(each))?.at_seconds ?? each.start_seconds,
    }));
}
