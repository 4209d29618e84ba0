// A recording that may hold two patients: the reviewer says that it is one exam, or splits it.

import { h } from "../dom.js";
import { button, notice } from "../widgets.js";
import { sameExam } from "./edits.js";
import { headlineMeasures } from "./measures.js";

export function sameExamNotice(draft, split) {
  const question = draft.report.view.same_exam_question;
  async function confirm() {
    await draft.requireApplied();
    await draft.apply(sameExam(true));
    await draft.save();
  }
  const figures = question.headlines.length > 0 && [
    h("p", "As one exam, it would measure:"),
    headlineMeasures(question),
  ];
  return notice(
    "doubt",
    h(
      "section.slot.same-exam",
      { "aria-label": "One patient or two?" },
      h("p", h("b", "One patient or two? "), question.why),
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
