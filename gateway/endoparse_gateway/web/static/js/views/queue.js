// The review queue, which takes a reviewer through the unsigned exams.

import { procedureBadges } from "../procedure/badges.js";
import { patientNameAndId } from "../procedure/context.js";
import { keyButton } from "../queue/cards.js";
import { ExamList } from "../queue/exam-list.js";
import { ExamLoader } from "../queue/exam-loader.js";
import { QueueExam } from "../queue/exam.js";
import { listenForKeys } from "../queue/keys.js";
import { counted } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { filters, input, select } from "../ui/forms.js";
import { card, errorText, notice, showFailure } from "../ui/widgets.js";

const chosen = { values: {} };
const link = (procedure) =>
  h("a", { href: `#/procedures/${procedure.id}` }, patientNameAndId(procedure));

export function queueView(root, { signal, setLeaveWarning }) {
  const [progress, stage] = [h("p.quiet", { role: "status" }), h("div.slot")];
  let running = null;
  function restart() {
    running?.abort();
    document.activeElement.blur();
    running = new AbortController();
    const visit = { signal: AbortSignal.any([signal, running.signal]), setLeaveWarning };
    work(stage, progress, visit).catch(showFailure);
  }
  const form = filters(
    chosen,
    restart,
    select("Procedure", "procedure", { "": "Any", ...wording.procedures }),
    input("Unit", "unit"),
    input("Endoscopist", "endoscopist"),
  );
  fill(root, h("header.queue-header", h("div", h("h1", "Review queue"), progress), form), stage);
  restart();
}

async function work(stage, progress, { signal, setLeaveWarning }) {
  const list = new ExamList(chosen.values, signal);
  const [loader, signed] = [new ExamLoader(list, signal, drawProgress), []];
  let exam = null;

  function drawProgress() {
    if (signal.aborted) return;
    const waitingCount = loader.waitingCount + (exam ? 1 : 0);
    fill(
      progress,
      `${waitingCount}${list.hasMorePages ? " or more" : ""} to review`,
      list.skipped.length > 0 && ` · ${list.skipped.length} skipped`,
      signed.length > 0 && [` · ${signed.length} signed, last `, link(signed.at(-1))],
    );
  }

  /** Shows `content` with one button, and resolves once that has been pressed. */
  function offer(content, verb) {
    const shown = new AbortController();
    return new Promise((resolve) => {
      fill(stage, content, h("div.actions", keyButton(verb, "R", resolve)));
      listenForKeys((key) => key === "r" && resolve, AbortSignal.any([signal, shown.signal]));
    }).finally(() => shown.abort());
  }

  setLeaveWarning(() => exam?.draft.hasUnsaved && "Your answers are not signed.");
  for (;;) {
    fill(stage, h("p.quiet", "Loading…"));
    try {
      exam = await loader.take();
    } catch (error) {
      signal.throwIfAborted();
      await offer(notice("bad", errorText(error)), "Try again");
      continue;
    }
    signal.throwIfAborted();
    drawProgress();
    if (!exam) {
      await offer(ending(list), list.skipped.length ? "Review the skipped" : "Look again");
      list.restoreSkipped();
      continue;
    }
    const shown = new QueueExam(exam);
    // `fill` may wait for a click to end, and the exam must be on the screen when it takes keys.
    stage.replaceChildren(shown.element);
    shown.focus();
    const [outcome, { procedure }] = [await shown.outcome, exam.draft];
    exam.close();
    exam = null;
    if (outcome === "signed") signed.push(procedure);
    else if (outcome === "skipped") list.skipped.push(procedure);
    else await loader.switchEnds();
  }
}

function ending({ skipped, setAside }) {
  const item = (procedure) => h("li", h("div", link(procedure)), procedureBadges(procedure));
  const which = Object.keys(chosen.values).length ? "that matches these filters " : "";
  const text = skipped.length
    ? `You have reached the end, and skipped ${counted(skipped.length, "exam")}.`
    : `No exam ${which}waits for a signature.`;
  return [
    h("p.empty", text),
    setAside.length > 0 &&
      card(
        "Left out of the queue",
        h("p.quiet", "These have a problem to settle first, or repeat another recording."),
        h("ul.revisions", setAside.map(item)),
      ),
  ];
}
