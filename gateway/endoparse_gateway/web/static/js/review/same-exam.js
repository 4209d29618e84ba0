// A recording that may hold two patients: the reviewer says that it is one exam, or splits it.

import { h } from "../dom.js";
import { periodText } from "../format.js";
import { button, notice } from "../widgets.js";
import { wording } from "../wording.js";
import { sameExam } from "./edits.js";
import { headlineMeasures } from "./measures.js";

export function mayBeOneExam(report) {
  const { problem, procedures_found: found } = report;
  const isOneKind = found.every(({ procedure }) => procedure === report.procedure);
  return hasFigures(report) || (problem === "multiple_procedures" && isOneKind);
}

export function sameExamNotice(draft, split) {
  const { report } = draft;
  async function confirm() {
    await draft.requireApplied();
    await draft.apply(sameExam(true));
    await draft.save();
  }
  const found = report.procedures_found.map(
    (each) => `${wording.procedures[each.procedure]} ${periodText(each)}`,
  );
  const why = report.problem
    ? `The endoscope leaves the body and comes back, so nothing was measured. Found: ${found.join("; ")}.`
    : "A minute or more is missing or has no live view, so nothing is measured across it.";
  const figures = hasFigures(report) && [
    h("p", "As one exam, it would measure:"),
    headlineMeasures({ ...report, measures: report.measures_if_same_exam }),
  ];
  return notice(
    "doubt",
    h(
      "section.slot.same-exam",
      { "aria-label": "One patient or two?" },
      h("p", h("b", "One patient or two? "), why),
      figures,
      draft.canState &&
        h(
          "div.actions",
          button("Same exam", confirm, { kind: "primary" }),
          button("Split…", split),
          h("span.quiet", "Watch the video first. Same exam is saved in your name."),
        ),
    ),
  );
}

const hasFigures = (report) => Object.keys(report.measures_if_same_exam).length > 0;
