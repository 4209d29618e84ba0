// Asks whether a recording that may show two patients is one exam, or should be split.

import { canForAll } from "../../api/session.js";
import { h } from "../../ui/dom.js";
import { button, notice } from "../../ui/widgets.js";
import { headlineMeasures } from "../panels/measures.js";
import { sameExam } from "../state/edits.js";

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
          canForAll("review") && button("Split…", split),
          h("span.quiet", "Watch the video first. Your answer is saved in your name."),
        ),
    ),
  );
}
