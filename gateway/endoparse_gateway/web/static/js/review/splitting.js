// Making a procedure of each exam in a recording.

import { change, confirmChange } from "../changes.js";
import { identified } from "../context.js";
import { h } from "../dom.js";
import { periodText } from "../format.js";
import { select } from "../forms.js";
import { Refusal } from "../refusal.js";
import { button, notice } from "../widgets.js";
import { wording } from "../wording.js";
import { periodFields, periodOf } from "./editor.js";

export function askToSplit(draft, playhead) {
  const { procedure, range } = draft;
  const exams = new ExamRows(procedure.procedure);
  for (const exam of proposedExams(draft, playhead)) exams.add(exam);
  const action = (values) => change(procedure, "POST", "/splits", { exams: exams.read(values) });
  return confirmChange(
    { title: "Split the recording", verb: "Split", action },
    h("p", h("b", identified(procedure)), `, ${periodText(range)}`),
    h("p", "Each range becomes a procedure of its own, with no patient until you match it."),
    exams.element,
    h(
      "div.actions",
      button("Another exam", () => exams.add()),
    ),
    notice("doubt", lossText(draft)),
  );
}

/** The exams that were found, or else the two sides of the playhead. */
function proposedExams({ report, range }, { at_seconds }) {
  if (report.problem && report.procedures_found.length) return report.procedures_found;
  const isInside = range.start_seconds < at_seconds && at_seconds < range.end_seconds;
  const cutSeconds = isInside ? at_seconds : null;
  return [
    { ...range, end_seconds: cutSeconds },
    { ...range, start_seconds: cutSeconds },
  ];
}

function lossText({ seen: { procedure, revisions } }) {
  const { signed_by } = revisions.find(({ number }) => number === procedure.report_revision);
  return [
    signed_by && `The report that ${signed_by} signed is withdrawn. `,
    "Edits and any signature are left behind: each exam is analysed, reviewed and signed anew. ",
    "Whatever was sent of this procedure is withdrawn. This cannot be undone.",
  ];
}

class ExamRows {
  #procedure;
  #addedCount = 0;

  element = h("div.context");

  constructor(procedure) {
    this.#procedure = procedure;
  }

  add(exam) {
    const n = (this.#addedCount += 1);
    const value = exam?.procedure ?? this.#procedure;
    const row = h(
      "div.inline",
      { role: "group", "data-number": n, onchange: () => this.#continueFrom(row) },
      select("Exam", `procedure${n}`, wording.procedures, { value }),
      periodFields(exam, n),
      button("Remove", () => row.remove(), { "data-key": `remove ${n}` }),
    );
    this.element.append(row);
  }

  read(values) {
    if (!this.element.children.length) throw new Refusal("BAD_TIME", "give each exam's range");
    return [...this.element.children].map(({ dataset: { number } }) => ({
      procedure: values[`procedure${number}`],
      ...periodOf(values, number),
    }));
  }

  /** An exam starts where the one before it ends, unless the person says otherwise. */
  #continueFrom(row) {
    const nextStart = row.nextElementSibling?.querySelector("[name^=start]");
    if (nextStart) nextStart.value ||= row.querySelector("[name^=end]").value;
  }
}
