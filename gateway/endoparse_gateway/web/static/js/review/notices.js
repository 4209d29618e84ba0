// What a reader must know before trusting the rest.

import { identified } from "../context.js";
import { localTime } from "../dates.js";
import { h } from "../dom.js";
import { clock, missingText, periodText } from "../format.js";
import { can } from "../session.js";
import { hasDraft } from "../standing.js";
import { notice } from "../widgets.js";
import { wording } from "../wording.js";
import { mayBeOneExam, sameExamNotice } from "./same-exam.js";

const MAX_NAMED_STRETCHES = 5;

const link = (id, text) => h("a", { href: `#/procedures/${id}` }, text);
const say = (tone, ...parts) => notice(tone, h("p", parts));

/** Those that need no report. */
export function procedureNotices(procedure) {
  const { exclusion, conflicts_with, duplicate_of, split_from, split_into } = procedure;
  return [
    procedure.failing_deliveries.map(failingDelivery),
    exclusion &&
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
        ". This procedure is held until someone settles whose it is.",
      ),
    duplicate_of &&
      say(
        "plain",
        "This recording was sent more than once, and quality counts only ",
        link(duplicate_of, "the other procedure"),
        ".",
      ),
    split_from &&
      say("plain", "This exam is part of ", link(split_from, "a longer recording"), "."),
  ];
}

export function notices(draft, split) {
  const { procedure, report, revision } = draft;
  const isAsking = !procedure.is_split && mayBeOneExam(report);
  const found = report.procedures_found.map(
    (e) => `${wording.procedures[e.procedure]} ${periodText(e)}`,
  );
  return [
    procedureNotices(procedure),
    isAsking && sameExamNotice(draft, split),
    report.problem &&
      !isAsking &&
      !procedure.is_split &&
      say(
        "bad",
        `Nothing was measured: ${wording.reasons[report.problem]}.`,
        found.length > 0 && ` Found: ${found.join("; ")}.`,
      ),
    unseenNotices(report),
    procedure.error && say("bad", `The latest analysis failed: ${procedure.error.message}.`),
    hasDraft(procedure) &&
      say(
        "person",
        `Revision ${procedure.latest_revision} is a draft. Until it is signed, the report is `,
        `revision ${procedure.report_revision}. You are looking at revision ${revision.number}.`,
      ),
  ];
}

/** A brief break, or one outside the exam, changes no measure and needs no warning. */
function unseenNotices({ gaps, no_view, measures }) {
  const reasons = new Set(Object.values(measures).map(({ reason }) => reason));
  const withheld = " Measures that depend on it are withheld.";
  const damaged = gaps.filter(({ missing_parts }) => !missing_parts.length);
  const longest = (stretches) => {
    const seconds = (each) => each.end_seconds - each.start_seconds;
    const named = stretches
      .toSorted((a, b) => seconds(b) - seconds(a))
      .slice(0, MAX_NAMED_STRETCHES);
    const times = stretches.filter((each) => named.includes(each)).map(periodText);
    return `${times.join(", ")}${named.length < stretches.length ? " and elsewhere" : ""}`;
  };
  return [
    gaps
      .filter((gap) => !damaged.includes(gap))
      .map((gap) =>
        say("bad", `${missingText(gap.missing_parts)}, at ${clock(gap.start_seconds)}.`, withheld),
      ),
    reasons.has("recording_incomplete") &&
      damaged.length > 0 &&
      say("bad", `The recording is missing or damaged at ${longest(damaged)}.`, withheld),
    reasons.has("no_live_view") &&
      no_view.length > 0 &&
      say("bad", `There is no live view at ${longest(no_view)}.`, withheld),
  ];
}

function failingDelivery(delivery) {
  const { destination, revision, is_withdrawal, state, last_error } = delivery;
  const what = is_withdrawal ? `The withdrawal of revision ${revision}` : `Revision ${revision}`;
  const outbox = can("admin") ? h("a", { href: "#/outbox" }, "Outbox") : "Outbox";
  return say(
    "bad",
    h("b", `${what} has not reached ${destination}`),
    ` (${last_error}). `,
    is_withdrawal && `The result may still be filed there under ${identified(delivery)}. `,
    state === "parked"
      ? ["It waits for an admin to replay it in the ", outbox, "."]
      : "It is being tried again.",
  );
}
