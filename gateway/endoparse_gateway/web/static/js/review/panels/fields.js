// Binds input fields to a draft. `read` gets the statements, and `makeEdit` gets the field's value.

import { fill, h } from "../../ui/dom.js";
import { attempt, clearToast, errorText } from "../../ui/widgets.js";

/** Binds the select or checkbox in `label`. If the edit is refused, the control reverts. */
export function bindChoice(draft, label, read, makeEdit) {
  const control = label.querySelector("input, select");
  const property = control.type === "checkbox" ? "checked" : "value";
  control.addEventListener("change", () => attempt(() => draft.apply(makeEdit(control[property]))));
  draft.watch(() => (control[property] = read(draft.statements) ?? ""));
  return label;
}

/** Text that is refused stays in its field, with the reason, until it is corrected or cleared. */
export function bindText(draft, label, read, makeEdit) {
  const [control, title] = [label.querySelector("input, textarea"), label.firstChild.textContent];
  const [problem, isOneLine] = [h("p.refused", { role: "alert" }), control.matches("input")];
  const statedText = () => read(draft.statements) ?? "";
  let sentText = null;

  function showProblem(text) {
    control.ariaInvalid = text && "true";
    fill(problem, text);
  }
  function noteTyping() {
    const text = control.value.trim();
    const what = isOneLine ? `${title} "${text}"` : `The text in ${title}`;
    const message = `${what} has not been accepted; correct it, or press Escape there`;
    showProblem(null);
    draft.noteTyping(control, (text !== statedText() || sentText !== null) && message);
  }
  async function commit() {
    const text = control.value.trim();
    if (!draft.isTypedIn(control) || text === sentText) return;
    sentText = text;
    try {
      await draft.apply(makeEdit(text), control);
    } catch (error) {
      if (text === control.value.trim()) showProblem(errorText(error));
    }
    if (sentText === text) sentText = null;
  }
  function onKey({ key }) {
    if (key === "Enter" && isOneLine) commit();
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
    // While a person types a new line or a space, the text is unchanged and must keep its ending.
    if (isOneLine || control.value.trim() !== statedText()) control.value = statedText();
    showProblem(null);
  });
  return h("div", label, problem);
}
