// What a person can say of the exam as a whole.

import { h } from "../dom.js";
import { capitalized, clock, exactClock, parseClock } from "../format.js";
import { checkbox, input, select } from "../forms.js";
import { attempt, button, card } from "../widgets.js";
import { wording } from "../wording.js";
import { cecumAt, cecumNotReached, noCecumTime, state } from "./edits.js";

export const INTERVENTIONS = { "": "Not stated", false: "None was done", true: "One was done" };

export function statementsPanel(draft, playhead) {
  /** The control is made once and only its value follows the draft, so that typing is not lost. */
  function bound(label, name, editOf, textOf = String) {
    const control = label.querySelector("input, select");
    let isTyping = false;
    control.addEventListener("input", () => (isTyping = true));
    control.addEventListener("change", () => {
      isTyping = false;
      const value = control.type === "checkbox" ? control.checked : control.value;
      // What could not be read must not stay in the field, as if it had been stated.
      attempt(() => draft.apply(editOf(value))).then(showStated);
    });
    function showStated() {
      const value = draft.statements[name];
      if (control.type === "checkbox") control.checked = value;
      else if (!isTyping) control.value = value === null ? "" : textOf(value);
    }
    draft.watch(showStated);
    return label;
  }

  function time(title, name, editOf) {
    const stated = (at) =>
      state(`${title}: ${at === null ? "cleared" : clock(at)}`, { [name]: at });
    const read = (text) => (editOf ?? stated)(text.trim() ? parseClock(text) : null);
    return bound(
      input(title, name, { placeholder: "m:ss", autocomplete: "off" }),
      name,
      read,
      exactClock,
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
        bound(why, "cecum_not_reached", (value) => (value ? cecumNotReached(value) : retracted)),
        bound(checkbox("Altered anatomy"), "altered_anatomy", altered),
      ),
    ];
  }

  const intervention = (value) =>
    state(`Biopsy or polypectomy: ${INTERVENTIONS[value].toLowerCase()}`, {
      had_intervention: value ? value === "true" : null,
    });
  const isColonoscopy = draft.report.procedure === "colonoscopy";
  return card(
    "Your statements",
    isColonoscopy && cecum(),
    h(
      "div.fields",
      bound(select("Biopsy or polypectomy", null, INTERVENTIONS), "had_intervention", intervention),
      isColonoscopy && h("p.quiet", "Mean withdrawal time counts only exams with none."),
    ),
    h(
      "div.fields",
      time("Entry at", "entry_seconds"),
      time("Exit at", "exit_seconds"),
      h("p.quiet", "Only if the recording missed them. -0:40 is before it starts."),
    ),
  );
}

/** The same, for someone who can only read. */
export function statedPanel({ statements: stated }) {
  const lines = [
    stated.cecum_not_reached &&
      `Cecum not reached, because of ${wording.why_not_reached[stated.cecum_not_reached]}`,
    stated.cecum_at_seconds !== null && `Cecum reached at ${clock(stated.cecum_at_seconds)}`,
    stated.entry_seconds !== null && `Entry at ${clock(stated.entry_seconds)}`,
    stated.exit_seconds !== null && `Exit at ${clock(stated.exit_seconds)}`,
    stated.altered_anatomy && "Altered anatomy",
    stated.had_intervention !== null &&
      `Biopsy or polypectomy: ${INTERVENTIONS[stated.had_intervention].toLowerCase()}`,
  ].filter(Boolean);
  return (
    lines.length > 0 &&
    card(
      "Stated by a person",
      lines.map((line) => h("p", line)),
    )
  );
}
