// The panel in which a reviewer makes statements about the whole exam.

import { capitalized, clock, exactClock, parseClock } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { h } from "../../ui/dom.js";
import { checkbox, input, select } from "../../ui/forms.js";
import { button, card } from "../../ui/widgets.js";
import {
  INTERVENTIONS,
  cecumAt,
  cecumNotReached,
  cecumUncertain,
  intervention,
  noCecumTime,
  sameExam,
  state,
} from "../state/edits.js";
import { bindChoice, bindText } from "./fields.js";

export function statementsPanel(draft, playhead) {
  const bind = (label, name, makeEdit) =>
    bindChoice(draft, label, (statements) => statements[name], makeEdit);

  function time(title, name, makeEdit) {
    const stated = (at) =>
      state(`${title}: ${at === null ? "cleared" : clock(at)}`, { [name]: at });
    return bindText(
      draft,
      input(title, name, { placeholder: "m:ss", autocomplete: "off" }),
      (statements) => (statements[name] === null ? "" : exactClock(statements[name])),
      (text) => (makeEdit ?? stated)(text ? parseClock(text) : null),
    );
  }

  function cecum() {
    const whys = Object.entries(wording.why_not_reached).map(([k, text]) => [k, capitalized(text)]);
    const why = select("Cecum not reached, because of", null, {
      "": "Not stated",
      ...Object.fromEntries(whys),
    });
    const retracted = state("No longer: cecum not reached", { cecum_not_reached: null });
    const altered = (is) =>
      state(`Anatomy ${is ? "altered" : "not altered"}`, { altered_anatomy: is });
    const uncertain = (is) =>
      is ? cecumUncertain() : state("No longer: cannot tell", { cecum_uncertain: false });
    return [
      h(
        "div.fields",
        time("Cecum reached at", "cecum_at_seconds", (at) =>
          at === null ? noCecumTime() : cecumAt(at),
        ),
        time("Cecum left at", "cecum_until_seconds"),
        button("Cecum is here", () => draft.apply(cecumAt(playhead.at_seconds))),
      ),
      h(
        "div.fields",
        bind(why, "cecum_not_reached", (value) => (value ? cecumNotReached(value) : retracted)),
        bind(checkbox("Cannot tell if it was reached"), "cecum_uncertain", uncertain),
        bind(checkbox("Altered anatomy"), "altered_anatomy", altered),
      ),
    ];
  }

  const removal = (value) => intervention(value ? value === "true" : null);
  const oneExam = bind(checkbox("Same exam throughout"), "same_exam", sameExam);
  // "Same exam" is stated at the top of the page. This checkbox is only for taking it back.
  draft.watch(() => {
    oneExam.hidden = !draft.statements.same_exam && !draft.seen.report.statements.same_exam;
  });
  const isColonoscopy = draft.report.procedure === "colonoscopy";
  return card(
    "Your statements",
    oneExam,
    isColonoscopy && cecum(),
    h(
      "div.fields",
      bind(select("Biopsy or polypectomy", null, INTERVENTIONS), "had_intervention", removal),
      isColonoscopy && h("p.quiet", "The mean withdrawal time counts only exams without one."),
    ),
    h(
      "div.fields",
      time("Entry at", "entry_seconds"),
      time("Exit at", "exit_seconds"),
      h(
        "p.quiet",
        "State these only if the recording missed them. -0:40 means 40 s before it starts.",
      ),
    ),
  );
}

/** Lays out the statements of a report's view, for a user who cannot edit them. */
export function readOnlyStatements({ statements }) {
  const lines = statements.map((text) => h("p", text));
  return lines.length > 0 && card("Stated by a person", lines);
}
