// Where a procedure stands, at a glance.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { badge } from "./widgets.js";

export const STATES = {
  created: ["No recording yet", "plain"],
  processing: ["Analysing", "busy"],
  failed: ["Failed", "bad"],
};
const MATCHES = { no_patient_id: "No patient id", conflict: "Conflicting details" };

export function standing(procedure) {
  const { state, report_status: status, match } = procedure;
  if (procedure.is_split) return badge("Split into exams");
  return h(
    "span.badges",
    STATES[state] && badge(...STATES[state]),
    status && statusBadge(status),
    hasDraft(procedure) && badge("Draft waiting", "person"),
    MATCHES[match] && badge(MATCHES[match], "bad"),
    procedure.duplicate_of && badge("Duplicate"),
  );
}

export function statusBadge(status) {
  return badge(capitalized(status), status === "preliminary" ? "doubt" : "good");
}

export const hasDraft = (procedure) => procedure.latest_revision > procedure.report_revision;
