// The dialog that splits a recording into one procedure for each exam.

import { UserError } from "../../api/errors.js";
import { change, confirmChange } from "../../procedure/changes.js";
import { patientNameAndId } from "../../procedure/context.js";
import { periodText } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { h } from "../../ui/dom.js";
import { select } from "../../ui/forms.js";
import { button, notice } from "../../ui/widgets.js";
import { parsePeriod, periodFields } from "../timeline/segment-editor.js";

export function askToSplit(draft, playhead) {
  const { procedure, range } = draft;
  const exams = new ExamRows(procedure.procedure);
  for (const exam of proposedExams(draft, playhead)) exams.add(exam);
  const action = (values) => change(procedure, "POST", "/splits", { exams: exams.read(values) });
  return confirmChange(
    { title: "Split the recording", verb: "Split", action },
    h("p", h("b", patientNameAndId(procedure)), `, ${periodText(range)}`),
    h("p", "Each range becomes a procedure of its own, with no patient until you match it."),
    exams.element,
    h(
      "div.actions",
      button("Another exam", () => exams.add()),
    ),
    notice("doubt", lossText(draft)),
  );
}

/** Proposes the exams that the report found, or else the ranges before and after the playhead. */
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
    "Edits and any signature are left behind: each exam must be reviewed and signed again. ",
    "Any report already sent is withdrawn. This cannot be undone.",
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
    if (!this.element.children.length) throw new UserError("BAD_TIME", "give each exam's range");
    return [...this.element.children].map(({ dataset: { number } }) => ({
      procedure: values[`procedure${number}`],
      ...parsePeriod(values, number),
    }));
  }

  /** If the next exam has no start yet, it starts where this one ends. */
  #continueFrom(row) {
    const nextStart = row.nextElementSibling?.querySelector("[name^=start]");
    if (nextStart) nextStart.value ||= row.querySelector("[name^=end]").value;
  }
}
