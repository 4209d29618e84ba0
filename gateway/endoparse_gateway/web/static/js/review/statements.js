// What a person can say of the exam as a whole.

import { fill, h } from "../dom.js";
import { capitalized, clock, exactClock, parseClock } from "../format.js";
import { checkbox, input, select } from "../forms.js";
import { attempt, button, card, clearToast, messageOf } from "../widgets.js";
import { wording } from "../wording.js";
import { cecumAt, cecumNotReached, noCecumTime, sameExam, state } from "./edits.js";
import { INTERVENTIONS, examSentences } from "./stated.js";

export function statementsPanel(draft, playhead) {
  /** A list or a checkbox. A choice that is refused goes back to what is stated. */
  function bound(label, name, editOf) {
    const control = label.querySelector("input, select");
    const property = control.type === "checkbox" ? "checked" : "value";
    control.addEventListener("change", () => attempt(() => draft.apply(editOf(control[property]))));
    draft.watch(() => (control[property] = draft.statements[name] ?? ""));
    return label;
  }

  function time(title, name, editOf) {
    const stated = (at) =>
      state(`${title}: ${at === null ? "cleared" : clock(at)}`, { [name]: at });
    return timeField(draft, title, name, editOf ?? stated);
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
  const oneExam = bound(checkbox("Same exam throughout"), "same_exam", sameExam);
  // It is stated beside its figures, at the top of the page. Here it can be taken back.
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
export function statedPanel({ statements }) {
  const lines = examSentences(statements).map(([, text]) => h("p", text));
  return lines.length > 0 && card("Stated by a person", lines);
}

/** A time that is refused stays in its field, with the reason, until it is corrected or cleared. */
function timeField(draft, title, name, editOf) {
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
      await draft.apply(editOf(text ? parseClock(text) : null), control);
    } catch (error) {
      if (text === control.value.trim()) showProblem(messageOf(error));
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
