// The warnings at the top of a procedure's page.

import { can } from "../../api/session.js";
import { hasDraft } from "../../procedure/badges.js";
import { patientNameAndId } from "../../procedure/context.js";
import { localTime } from "../../text/dates.js";
import { fill, h } from "../../ui/dom.js";
import { notice } from "../../ui/widgets.js";
import { sameExamNotice } from "../actions/same-exam.js";
import { Loaded } from "../findings/loaded.js";

const link = (id, text) => h("a", { href: `#/procedures/${id}` }, text);
const say = (tone, ...parts) => notice(tone, h("p", parts));

/** The notices about the procedure itself, which are shown even if it has no report. */
export function procedureNotices(procedure) {
  const { exclusion, conflicts_with, duplicate_of, split_from, split_into } = procedure;
  return [
    procedure.failing_deliveries.map(failingDelivery),
    procedure.joined_into &&
      say(
        "doubt",
        "This clip has been joined into ",
        link(procedure.joined_into, "the whole exam"),
        ", and only that report counts.",
      ),
    exclusion &&
      !procedure.joined_into &&
      say(
        "doubt",
        `Excluded by ${exclusion.author} on ${localTime(exclusion.created_at)}: `,
        h("b", exclusion.reason),
        ". It is neither counted nor sent.",
      ),
    procedure.is_split &&
      say(
        "doubt",
        "This recording has been split, and its report is withdrawn. Its exams are procedures ",
        "of their own",
        split_into.map((id, index) => [index ? ", " : ": ", link(id, `Exam ${index + 1}`)]),
        ".",
      ),
    conflicts_with &&
      say(
        "bad",
        "The same video was also sent for ",
        link(conflicts_with, "another patient"),
        ". This report is not sent until someone confirms the patient.",
      ),
    duplicate_of &&
      say(
        "plain",
        "This recording was sent more than once. The quality figures count only ",
        link(duplicate_of, "the other procedure"),
        ".",
      ),
    split_from &&
      say("plain", "This exam is part of ", link(split_from, "a longer recording"), "."),
  ];
}

export function notices(draft, split) {
  const { procedure, report, revision } = draft;
  const { same_exam_question, problem_warnings, unseen_warnings } = report.view;
  const paragraphs = (lines) => lines.map(({ text }) => h("p", text));
  const problem = same_exam_question
    ? sameExamNotice(draft, split)
    : problem_warnings.length > 0 && notice("bad", paragraphs(problem_warnings));
  return [
    procedureNotices(procedure),
    !procedure.is_split && problem,
    paragraphs(unseen_warnings).map((paragraph) => notice("bad", paragraph)),
    procedure.error && say("bad", `The latest analysis failed: ${procedure.error.message}.`),
    hasDraft(procedure) &&
      say(
        "person",
        `Revision ${procedure.latest_revision} is a draft. Until it is signed, the report is `,
        `revision ${procedure.report_revision}. You are looking at revision ${revision.number}.`,
      ),
  ];
}

/** Says why the first report left out a statement that was made before it, such as in a list. */
export function refusalNotice(parts) {
  const element = h("div.slot");
  const loaded = new Loaded(parts, "/statements", () => {
    const refusal = loaded.value?.refusal;
    fill(element, refusal && say("doubt", `A statement was left out of the report: ${refusal}.`));
  });
  return element;
}

function failingDelivery(delivery) {
  const { destination, revision, is_withdrawal, state, last_error } = delivery;
  const what = is_withdrawal ? `The withdrawal of revision ${revision}` : `Revision ${revision}`;
  const outbox = can("admin") ? h("a", { href: "#/outbox" }, "Outbox") : "Outbox";
  if (state === "to_remove") {
    return say(
      "bad",
      h("b", `${destination} still holds ${is_withdrawal ? "a withdrawn" : "an earlier"} report`),
      ` under ${patientNameAndId(delivery)}. An admin must have it removed by hand, as the `,
      outbox,
      " describes.",
    );
  }
  return say(
    "bad",
    h("b", `${what} has not reached ${destination}`),
    ` (${last_error}). `,
    is_withdrawal && `The result may still be filed there under ${patientNameAndId(delivery)}. `,
    state === "parked"
      ? ["It waits for an admin to replay it in the ", outbox, "."]
      : "It is being tried again.",
  );
}
