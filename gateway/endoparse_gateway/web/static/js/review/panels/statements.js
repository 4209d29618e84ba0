// The panel in which a reviewer makes statements about the whole exam.

import { capitalized, clock, exactClock, parseClock } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox, input, select } from "../../ui/forms.js";
import { attempt, button, card, clearToast, errorText } from "../../ui/widgets.js";
import { cecumAt, cecumNotReached, noCecumTime, sameExam, state } from "../state/edits.js";
import { INTERVENTIONS } from "../state/statement-changes.js";

export function statementsPanel(draft, playhead) {
  /** Binds a select or a checkbox to a statement. If the edit is refused, the control reverts. */
  function bind(label, name, makeEdit) {
    const control = label.querySelector("input, select");
    const property = control.type === "checkbox" ? "checked" : "value";
    control.addEventListener("change", () =>
      attempt(() => draft.apply(makeEdit(control[property]))),
    );
    draft.watch(() => (control[property] = draft.statements[name] ?? ""));
    return label;
  }

  function time(title, name, makeEdit) {
    const stated = (at) =>
      state(`${title}: ${at === null ? "cleared" : clock(at)}`, { [name]: at });
    return timeField(draft, title, name, makeEdit ?? stated);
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
        bind(why, "cecum_not_reached", (value) => (value ? cecumNotReached(value) : retracted)),
        bind(checkbox("Altered anatomy"), "altered_anatomy", altered),
      ),
    ];
  }

  const intervention = (value) =>
    state(`Biopsy or polypectomy: ${INTERVENTIONS[value].toLowerCase()}`, {
      had_intervention: value ? value === "true" : null,
    });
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
      bind(select("Biopsy or polypectomy", null, INTERVENTIONS), "had_intervention", intervention),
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

/** A time that is refused stays in its field, with the reason, until it is corrected or cleared. */
function timeField(draft, title, name, makeEdit) {
  const label = input(title, name, { placeholder: "m:ss", autocomplete: "off" });
  const [control, problem] = [label.querySelector("input"), h("p.refused", { role: "alert" })];
  const statedText = () =>
    draft.statements[name] === null ? "" : exactClock(draft.statements[name]);
  let sentText = null;

  function showProblem(text) {
    control.ariaInvalid = text && "true";
    fill(problem, text);
  }
  function noteTyping() {
    const text = control.value.trim();
    const message = `${title} "${text}" has not been accepted; correct it, or press Escape there`;
    showProblem(null);
    draft.noteTyping(control, (text !== statedText() || sentText !== null) && message);
  }
  async function commit() {
    const text = control.value.trim();
    if (!draft.isTypedIn(control) || text === sentText) return;
    sentText = text;
    try {
      await draft.apply(makeEdit(text ? parseClock(text) : null), control);
    } catch (error) {
      if (text === control.value.trim()) showProblem(errorText(error));
    }
    if (sentText === text) sentText = null;
  }
  function onKey({ key }) {
    if (key === "Enter") commit();
    if (key !== "Escape") return;
    control.value = statedText();
    noteTyping();
    clearToast();
  }

  control.addEventListener("input", noteTyping);
  control.addEventListener("blur", commit);
  control.addEventListener("keydown", onKey);
  draft.watch(() => {
    if (draft.isTypedIn(control)) return;
    control.value = statedText();
    showProblem(null);
  });
  return h("div", label, problem);
}
