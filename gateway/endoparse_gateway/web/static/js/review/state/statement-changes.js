// Describes and compares sets of statements, and finds where two users' edits clash.

import { exactClock } from "../../text/format.js";
import { labelTitle, wording } from "../../text/wording.js";
import { cecumUncertain, intervention, segmentText } from "./edits.js";
import { lesionText, photographText, scoreText } from "./finding-edits.js";

/** Returns a topic and a sentence for each statement about the whole exam. */
export function describeStatements(stated) {
  const at = (text, seconds) => seconds !== null && `${text} at ${exactClock(seconds)}`;
  const cecum = [
    stated.cecum_not_reached &&
      `Cecum not reached, because of ${wording.why_not_reached[stated.cecum_not_reached]}`,
    stated.cecum_uncertain && cecumUncertain().title,
    at("Cecum reached", stated.cecum_at_seconds),
    at("left", stated.cecum_until_seconds),
  ];
  const sentences = {
    cecum: cecum.filter(Boolean).join(", "),
    entry: at("Entry", stated.entry_seconds),
    exit: at("Exit", stated.exit_seconds),
    same_exam: stated.same_exam && "Same exam throughout",
    anatomy: stated.altered_anatomy && "Altered anatomy",
    intervention: stated.had_intervention !== null && intervention(stated.had_intervention).title,
  };
  return [
    ...Object.entries(sentences),
    ...Object.entries(stated.preparation ?? {}).map(([part, score]) => [
      `preparation ${part}`,
      score !== null && scoreText(part, score),
    ]),
    ...stated.lesions.map((each) => [`lesion ${each.id}`, lesionText(each)]),
    ...stated.photographs.map((each) => [`photograph ${each.landmark}`, photographText(each)]),
    ["notes", stated.notes && `Notes: ${stated.notes}`],
  ].filter(([, text]) => text);
}

/** Returns each topic on which the two sets differ, with a sentence that says how. */
export function statementChanges(before, after) {
  const [old, next] = [groupByTopic(before), groupByTopic(after)];
  return [...new Set([...next.keys(), ...old.keys()])]
    .map((topic) => [topic, old.get(topic), next.get(topic)])
    .filter(([, was, is]) => was?.text !== is?.text)
    .map(([topic, was, is]) => ({ topic, mark: (is ?? was).mark, text: changeText(was, is) }));
}

/**
 * Finds the edits that would undo what another user changed between `base` and `theirs`. Each clash
 * groups that user's changes with all edits that affect them, so that it is settled once.
 */
export function findClashes(base, theirs, edits) {
  const theirChanges = statementChanges(base, theirs);
  const clashes = new Map();
  let [onBase, onTheirs] = [base, theirs];
  for (const edit of edits) {
    const [nextOnBase, nextOnTheirs] = [edit.applyTo(onBase), edit.applyTo(onTheirs)];
    const effects = statementChanges(onTheirs, nextOnTheirs);
    // An edit that repeats the other user's statement has no effect, and is not a clash.
    // Nor is a side effect that both agree on, as when each adds a polyp that was removed.
    const differing = statementChanges(onTheirs, nextOnBase).map(({ topic }) => topic);
    const meant = statementChanges(onBase, nextOnBase);
    if (effects.length) effects.push(...meant.filter((e) => e.mark || differing.includes(e.topic)));
    const touched = theirChanges.filter((one) => effects.some((other) => isSameTopic(one, other)));
    if (touched.length) {
      const clash = clashes.get(touched[0]) ?? { changes: new Set(), edits: [] };
      for (const each of touched) clash.changes.add(each.text);
      clash.edits.push(edit);
      clashes.set(touched[0], clash);
    }
    [onBase, onTheirs] = [nextOnBase, nextOnTheirs];
  }
  return [...clashes.values()];
}

function groupByTopic(stated) {
  const marks = (kind, verb) =>
    stated[kind].map((mark) => [
      `${kind} ${mark.label} ${mark.start_seconds} ${mark.end_seconds}`,
      { text: `${verb} ${segmentText(mark)}`, mark },
    ]);
  return new Map([
    ...describeStatements(stated).map(([topic, text]) => [topic, { text }]),
    ...stated.checked.map((label) => [
      `checked ${label}`,
      { text: `${labelTitle(label)} checked throughout` },
    ]),
    ...marks("added", "Added"),
    ...marks("removed", "Removed"),
  ]);
}

function changeText(was, is) {
  if (!is) return `No longer stated: ${was.text}`;
  return was ? `${is.text} (before: ${was.text})` : is.text;
}

function isSameTopic(one, other) {
  if (one.mark && other.mark) {
    const [a, b] = [one.mark, other.mark];
    const overlap = a.start_seconds < b.end_seconds && b.start_seconds < a.end_seconds;
    return a.label === b.label && overlap;
  }
  // A cecum segment says when the cecum was reached, as a stated time does.
  return (one.mark?.label ?? one.topic) === (other.mark?.label ?? other.topic);
}
