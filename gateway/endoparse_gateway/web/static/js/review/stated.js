// Statements as sentences: to show them, to compare two sets, and to find where edits clash.

import { exactClock } from "../format.js";
import { labelTitle, wording } from "../wording.js";
import { described } from "./edits.js";

export const INTERVENTIONS = { "": "Not stated", false: "None was done", true: "One was done" };

/** What is said of the exam as a whole, by topic. A topic on which nothing is said is left out. */
export function examSentences(stated) {
  const at = (text, seconds) => seconds !== null && `${text} at ${exactClock(seconds)}`;
  const cecum = [
    stated.cecum_not_reached &&
      `Cecum not reached, because of ${wording.why_not_reached[stated.cecum_not_reached]}`,
    at("Cecum reached", stated.cecum_at_seconds),
    at("left", stated.cecum_until_seconds),
  ];
  const sentences = {
    cecum: cecum.filter(Boolean).join(", "),
    entry: at("Entry", stated.entry_seconds),
    exit: at("Exit", stated.exit_seconds),
    same_exam: stated.same_exam && "Same exam throughout",
    anatomy: stated.altered_anatomy && "Altered anatomy",
    intervention:
      stated.had_intervention !== null &&
      `Biopsy or polypectomy: ${INTERVENTIONS[stated.had_intervention].toLowerCase()}`,
  };
  return Object.entries(sentences).filter(([, text]) => text);
}

/** Each topic on which the two differ, with a sentence that says how. */
export function statementChanges(before, after) {
  const [old, next] = [topicsOf(before), topicsOf(after)];
  return [...new Set([...next.keys(), ...old.keys()])]
    .map((topic) => [topic, old.get(topic), next.get(topic)])
    .filter(([, was, is]) => was?.text !== is?.text)
    .map(([topic, was, is]) => ({ topic, mark: (is ?? was).mark, text: changeText(was, is) }));
}

/**
 * The edits that would undo something that another person changed between `base` and `theirs`.
 * A clash holds their changes and all of the edits that touch them, so that it is settled once.
 */
export function findClashes(base, theirs, edits) {
  const theirChanges = statementChanges(base, theirs);
  const clashes = new Map();
  let [onBase, onTheirs] = [base, theirs];
  for (const edit of edits) {
    const [nextOnBase, nextOnTheirs] = [edit.applyTo(onBase), edit.applyTo(onTheirs)];
    const effects = statementChanges(onTheirs, nextOnTheirs);
    // An edit that says what the other person said has no effect, and is no clash.
    if (effects.length) effects.push(...statementChanges(onBase, nextOnBase));
    const touched = theirChanges.filter((one) => effects.some((other) => meet(one, other)));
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

function topicsOf(stated) {
  const marks = (kind, verb) =>
    stated[kind].map((mark) => [
      `${kind} ${mark.label} ${mark.start_seconds} ${mark.end_seconds}`,
      { text: `${verb} ${described(mark)}`, mark },
    ]);
  return new Map([
    ...examSentences(stated).map(([topic, text]) => [topic, { text }]),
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

function meet(one, other) {
  if (one.mark && other.mark) {
    const [a, b] = [one.mark, other.mark];
    const overlap = a.start_seconds < b.end_seconds && b.start_seconds < a.end_seconds;
    return a.label === b.label && overlap;
  }
  // A cecum segment says when the cecum was reached, as a stated time does.
  return (one.mark?.label ?? one.topic) === (other.mark?.label ?? other.topic);
}
