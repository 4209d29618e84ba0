// The badges that summarise a procedure's state.

import { capitalized, clock } from "../text/format.js";
import { h } from "../ui/dom.js";
import { badge } from "../ui/widgets.js";

export const STATES = {
  created: ["No recording yet", "plain"],
  processing: ["Analysing", "busy"],
  failed: ["Failed", "bad"],
};
const MATCHES = { no_patient_id: "No patient id", conflict: "Conflicting details" };
const PROBLEMS = {
  multiple_procedures: "Several exams?",
  wrong_procedure: "Other procedure",
  not_endoscopy: "No endoscopy",
};
// A working feed sends findings about once a second.
export const STALE_AFTER_SECONDS = 5;

export function procedureBadges(procedure) {
  const { report_status: status, match, problem, failing_deliveries: failing } = procedure;
  const undelivered = failing.filter(({ state }) => state !== "to_remove");
  const failure = [
    undelivered.some(({ is_withdrawal }) => is_withdrawal)
      ? badge("Withdrawal not delivered", "bad")
      : undelivered.length > 0 && badge("Not delivered", "bad"),
    undelivered.length < failing.length && badge("To remove from the PACS", "bad"),
  ];
  if (procedure.is_split) return h("span.badges", badge("Split into exams"), failure);
  if (procedure.joined_into) return h("span.badges", badge("Joined into another"), failure);
  if (procedure.exclusion) return h("span.badges", badge("Excluded"), failure);
  return h(
    "span.badges",
    stateBadge(procedure),
    problem ? badge(PROBLEMS[problem] ?? "Nothing measured", "bad") : status && statusBadge(status),
    hasDraft(procedure) && badge("Draft waiting", "person"),
    MATCHES[match] && badge(MATCHES[match], "bad"),
    procedure.has_waiting_clips && badge("Clip waiting", "person"),
    procedure.duplicate_of && badge("Duplicate"),
    failure,
  );
}

export function statusBadge(status) {
  return badge(capitalized(status), status === "preliminary" ? "doubt" : "good");
}

export const hasDraft = (procedure) => procedure.latest_revision > procedure.report_revision;

function stateBadge({ state, is_live, progress }) {
  if (state !== "processing") return STATES[state] && badge(...STATES[state]);
  if (!is_live) return badge("Analysing a file", "busy");
  if (progress.idle_seconds <= STALE_AFTER_SECONDS) return badge("Live", "good");
  return badge(`No data for ${clock(progress.idle_seconds)}`, "bad");
}
