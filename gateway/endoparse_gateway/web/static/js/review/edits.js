// What a reviewer can do. An edit has a `title`, and `applyTo` gives the changed statements.
// Edits name times and not segments, so they still apply to a revision that someone else saved.

import { clock, periodText } from "../format.js";
import { Refusal } from "../refusal.js";
import { labelTitle } from "../wording.js";

const COMPLETE_EXAM_LABELS = ["cecum", "ileum"];

export function state(title, fields) {
  return { title, applyTo: (statements) => ({ ...statements, ...fields }) };
}

export function cecumAt(at_seconds) {
  const applyTo = (statements) => ({
    ...statements,
    cecum_at_seconds: at_seconds,
    cecum_until_seconds:
      statements.cecum_until_seconds > at_seconds ? statements.cecum_until_seconds : null,
    cecum_not_reached: null,
    // No view of the cecum comes before the first arrival.
    added: without(statements.added, { label: "cecum", start_seconds: 0, end_seconds: at_seconds }),
  });
  return { title: `Cecum reached at ${clock(at_seconds)}`, applyTo };
}

export function noCecumTime() {
  function applyTo(statements) {
    // The arrival's own mark would still say "reached". Beside other views it has to stay, or a
    // later one would become the arrival.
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
    added: statements.added.filter(({ label }) => !COMPLETE_EXAM_LABELS.includes(label)),
  });
  return { title: "Cecum not reached", applyTo };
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
    added: joined(statements.added, segment),
    ...(COMPLETE_EXAM_LABELS.includes(segment.label) && { cecum_not_reached: null }),
  });
  return { title: `Added ${described(segment)}`, applyTo, selects: segment };
}

/** The earliest view of the cecum is the arrival. Confirming another view keeps both. */
export function confirm(suggestion, { segments, statements }) {
  if (suggestion.label !== "cecum") return add(suggestion);
  const first = segments.find(({ label, basis }) => label === "cecum" && basis !== "suggested");
  if (!first || suggestion.start_seconds < first.start_seconds) {
    // A time with no mark of its view would end the search, and hide the other suggestions.
    const arrival = cecumAt(suggestion.start_seconds);
    const steps = [first && add(first), add(suggestion), arrival].filter(Boolean);
    return { ...arrival, applyTo: (stated) => steps.reduce((s, step) => step.applyTo(s), stated) };
  }
  const until = statements.cecum_until_seconds;
  if (until !== null && until <= suggestion.start_seconds) {
    const message = `the cecum is stated to be left at ${clock(until)}; change that time first`;
    throw new Refusal("BAD_TIME", message);
  }
  return add(suggestion);
}

export function remove(segment) {
  const applyTo = (statements) => ({
    ...(isArrival(segment, statements) ? noCecumTime().applyTo(statements) : statements),
    added: without(statements.added, segment),
    removed: joined(statements.removed, segment),
  });
  return { title: `Removed ${described(segment)}`, applyTo };
}

export function move(segment, period) {
  const moved = { ...segment, ...period };
  function applyTo(statements) {
    const next = add(moved).applyTo(remove(segment).applyTo(statements));
    if (!isArrival(segment, statements)) return next;
    const { cecum_until_seconds } = statements;
    return cecumAt(moved.start_seconds).applyTo({ ...next, cecum_until_seconds });
  }
  return { title: `Moved ${described(segment)} to ${periodText(moved)}`, applyTo, selects: moved };
}

export const described = (segment) => `${labelTitle(segment.label)} ${periodText(segment)}`;

/** The stated cecum time has a segment of its own, even with no mark behind it. */
function isArrival({ label, start_seconds }, statements) {
  return label === "cecum" && start_seconds === statements.cecum_at_seconds;
}

function joined(marks, { label, start_seconds, end_seconds }) {
  const mark = { label, start_seconds, end_seconds };
  return [...without(marks, mark), mark];
}

function without(marks, hole) {
  const pieces = (mark) => [
    { ...mark, end_seconds: Math.min(mark.end_seconds, hole.start_seconds) },
    { ...mark, start_seconds: Math.max(mark.start_seconds, hole.end_seconds) },
  ];
  return marks
    .flatMap((mark) => (mark.label === hole.label ? pieces(mark) : [mark]))
    .filter((mark) => mark.start_seconds < mark.end_seconds);
}
