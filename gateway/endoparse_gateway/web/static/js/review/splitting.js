// Making a procedure of each exam in a recording.

import { post } from "../api.js";
import { h } from "../dom.js";
import { dialog, select } from "../forms.js";
import { Refusal } from "../refusal.js";
import { button } from "../widgets.js";
import { wording } from "../wording.js";
import { periodFields, periodOf } from "./editor.js";

export async function askToSplit(draft, playhead) {
  if (draft.hasUnsaved) throw new Refusal("WRONG_STATE", "save or undo your edits first");
  const { procedure, procedures_found: found, problem } = draft.report;
  const halves = [
    { procedure, ...draft.range, end_seconds: playhead.at_seconds },
    { procedure, ...draft.range, start_seconds: playhead.at_seconds },
  ];
  const rows = h("div.context");
  function addRow(exam) {
    const n = rows.children.length + 1;
    const kind = select(`Exam ${n}`, `procedure${n}`, wording.procedures, {
      value: exam?.procedure,
    });
    rows.append(h("div.inline", kind, periodFields(exam, n)));
  }
  (problem && found.length ? found : halves).forEach(addRow);

  function action(values) {
    const exam = (_, index) => ({
      procedure: values[`procedure${index + 1}`],
      ...periodOf(values, index + 1),
    });
    return post(`${draft.path}/splits`, { exams: [...rows.children].map(exam) });
  }
  const isDone = await dialog(
    { title: "Split the recording", verb: "Split", action },
    h(
      "p",
      "Each range becomes a procedure of its own, with no patient until you match it. Whatever " +
        "was sent of this one is withdrawn. This cannot be undone.",
    ),
    rows,
    h(
      "div.actions",
      button("Another exam", () => addRow()),
    ),
  );
  if (isDone) location.hash = "#/match";
}
