// The edits that a reviewer can make. Each has a `title`, and an `applyTo` that changes statements.
// Edits refer to times and not to segments, so they also apply to another user's newer revision.

import { UserError } from "../../api/errors.js";
import { clock, periodText } from "../../text/format.js";
import { labelTitle } from "../../text/wording.js";

export const INTERVENTIONS = { "": "Not stated", false: "None was done", true: "One was done" };
const COMPLETE_EXAM_LABELS = ["cecum", "ileum"];
const REACHED = { cecum_not_reached: null, cecum_uncertain: false };

export function state(title, fields) {
  return { title, applyTo: (statements) => ({ ...statements, ...fields }) };
}

export function cecumAt(at_seconds) {
  const applyTo = (statements) => ({
    ...statements,
    cecum_at_seconds: at_seconds,
    cecum_until_seconds:
      statements.cecum_until_seconds > at_seconds ? statements.cecum_until_seconds : null,
    ...REACHED,
    // No view of the cecum comes before the first arrival.
    added: withoutPeriod(statements.added, {
      label: "cecum",
      start_seconds: 0,
      end_seconds: at_seconds,
    }),
  });
  return { title: `Cecum reached at ${clock(at_seconds)}`, applyTo };
}

export function noCecumTime() {
  function applyTo(statements) {
    // Remove the arrival's mark too, since it would still mean "reached". Keep the mark if there
    // are other views of the cecum, or one of those would become the arrival.
    const others = statements.added.filter((mark) => !isArrival(mark, statements));
    const added = others.some(({ label }) => label === "cecum") ? statements.added : others;
    return { ...statements, cecum_at_seconds: null, cecum_until_seconds: null, added };
  }
  return { title: "Cecum time cleared", applyTo };
}

export function cecumNotReached(why) {
  const applyTo = (statements) => ({
    ...noCecumTime().applyTo(statements),
    cecum_not_reached: why,
    cecum_uncertain: false,
    added: statements.added.filter(({ label }) => !COMPLETE_EXAM_LABELS.includes(label)),
  });
  return { title: "Cecum not reached", applyTo };
}

export function cecumUncertain() {
  const applyTo = (statements) => ({
    ...cecumNotReached(null).applyTo(statements),
    cecum_uncertain: true,
    checked: statements.checked.filter((label) => !COMPLETE_EXAM_LABELS.includes(label)),
  });
  return { title: "Cannot tell whether the cecum was reached", applyTo };
}

/** `was` is true, false, or null for not stated. */
export function intervention(was) {
  const title = `Biopsy or polypectomy: ${INTERVENTIONS[was ?? ""].toLowerCase()}`;
  return state(title, { had_intervention: was });
}

export function sameExam(is) {
  return state(is ? "Same exam throughout" : "No longer: same exam", { same_exam: is });
}

export function check(label, isChecked) {
  const applyTo = ({ checked, ...rest }) => ({
    ...rest,
    checked: [...checked.filter((each) => each !== label), ...(isChecked ? [label] : [])],
  });
  return { title: `${labelTitle(label)} ${isChecked ? "checked" : "no longer checked"}`, applyTo };
}

export function add(segment) {
  const applyTo = (statements) => ({
    ...statements,
    added: withMark(statements.added, segment),
    ...(COMPLETE_EXAM_LABELS.includes(segment.label) && REACHED),
  });
  return { title: `Added ${segmentText(segment)}`, applyTo, selects: segment };
}

/** The earliest view of the cecum is the arrival. Confirming another view keeps both. */
export function confirm(suggestion, { segments, statements }) {
  if (suggestion.label !== "cecum") return add(suggestion);
  const first = segments.find(({ label, basis }) => label === "cecum" && basis !== "suggested");
  if (!first || suggestion.start_seconds < first.start_seconds) {
    // Mark the view as well as stating the time. A time alone would hide the other suggestions.
    const arrival = cecumAt(suggestion.start_seconds);
    const steps = [first && add(first), add(suggestion), arrival].filter(Boolean);
    return { ...arrival, applyTo: (stated) => steps.reduce((s, step) => step.applyTo(s), stated) };
  }
  const until = statements.cecum_until_seconds;
  if (until !== null && until <= suggestion.start_seconds) {
    const message = `the cecum is stated to be left at ${clock(until)}; change that time first`;
    throw new UserError("BAD_TIME", message);
  }
  return add(suggestion);
}

export function remove(segment) {
  const applyTo = (statements) => ({
    ...(isArrival(segment, statements) ? noCecumTime().applyTo(statements) : statements),
    added: withoutPeriod(statements.added, segment),
    removed: withMark(statements.removed, segment),
  });
  return { title: `Removed ${segmentText(segment)}`, applyTo };
}

export function move(segment, period) {
  const moved = { ...segment, ...period };
  function applyTo(statements) {
    const next = add(moved).applyTo(remove(segment).applyTo(statements));
    if (!isArrival(segment, statements)) return next;
    const { cecum_until_seconds } = statements;
    return cecumAt(moved.start_seconds).applyTo({ ...next, cecum_until_seconds });
  }
  return {
    title: `Moved ${segmentText(segment)} to ${periodText(moved)}`,
    applyTo,
    selects: moved,
  };
}

export const segmentText = (segment) => `${labelTitle(segment.label)} ${periodText(segment)}`;

/** The stated cecum time has a segment of its own, even with no mark behind it. */
function isArrival({ label, start_seconds }, statements) {
  return label === "cecum" && start_seconds === statements.cecum_at_seconds;
}

function withMark(marks, { label, start_seconds, end_seconds }) {
  const mark = { label, start_seconds, end_seconds };
  return [...withoutPeriod(marks, mark), mark];
}

function withoutPeriod(marks, hole) {
  const pieces = (mark) => [
    { ...mark, end_seconds: Math.min(mark.end_seconds, hole.start_seconds) },
    { ...mark, start_seconds: Math.max(mark.start_seconds, hole.end_seconds) },
  ];
  return marks
    .flatMap((mark) => (mark.label === hole.label ? pieces(mark) : [mark]))
    .filter((mark) => mark.start_seconds < mark.end_seconds);
}
