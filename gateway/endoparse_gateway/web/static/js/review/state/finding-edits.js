// The edits of the findings that only a person can give, and their descriptions.

import { exactClock } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { state } from "./edits.js";

export const COLON_SEGMENTS = ["right", "transverse", "left"];
const NO_SCORES = { total: null, right: null, transverse: null, left: null };

export const isTaken = ({ removal }) => removal !== "left_in_place";

/** The sum of the segments' scores, or null unless all three are given. */
export function segmentTotal(preparation) {
  const scores = COLON_SEGMENTS.map((name) => preparation?.[name] ?? null);
  return scores.includes(null) ? null : scores.reduce((one, other) => one + other);
}

/** `part` is "total" or a segment. */
export function scorePreparation(part, score) {
  function applyTo(statements) {
    const preparation = { ...NO_SCORES, ...statements.preparation, [part]: score };
    // Three segments give the total, and an earlier total could contradict them.
    if (part !== "total" && segmentTotal(preparation) !== null) preparation.total = null;
    const isEmpty = Object.values(preparation).every((each) => each === null);
    return { ...statements, preparation: isEmpty ? null : preparation };
  }
  return { title: scoreText(part, score ?? "cleared"), applyTo };
}

export const writeNotes = (text) =>
  state(text ? "Notes written" : "Notes cleared", { notes: text || null });

/** A null time takes the choice back. */
export function choosePhotograph(landmark, at_seconds) {
  const chosen = at_seconds === null ? [] : [{ landmark, at_seconds }];
  const applyTo = ({ photographs, ...rest }) => ({
    ...rest,
    photographs: [...photographs.filter((each) => each.landmark !== landmark), ...chosen],
  });
  const cleared = `${wording.landmarks[landmark]}: photograph cleared`;
  return { title: chosen.length ? photographText(chosen[0]) : cleared, applyTo };
}

/** Adds the lesion, or replaces the one that has its id. */
export function stateLesion(lesion) {
  function applyTo(statements) {
    const index = statements.lesions.findIndex(({ id }) => id === lesion.id);
    const { lesions } = statements;
    return withLesions(statements, index < 0 ? [...lesions, lesion] : lesions.with(index, lesion));
  }
  return { title: lesionText(lesion), applyTo };
}

export function removeLesion(lesion) {
  const applyTo = (statements) =>
    withLesions(
      statements,
      statements.lesions.filter(({ id }) => id !== lesion.id),
    );
  return { title: `Deleted: ${lesionText(lesion)}`, applyTo };
}

export const scoreText = (part, score) => `Boston score, ${part}: ${score}`;

export const photographText = ({ landmark, at_seconds }) =>
  `${wording.landmarks[landmark]}: photograph at ${exactClock(at_seconds)}`;

const lesionTitle = ({ kind, at_seconds }) =>
  wording.lesion_kinds[kind] + (at_seconds === null ? "" : ` at ${exactClock(at_seconds)}`);

export const lesionDetails = ({ site, size_mm, removal }) =>
  [site, size_mm && `${size_mm} mm`, wording.removals[removal]].filter(Boolean);

export const lesionText = (lesion) => [lesionTitle(lesion), ...lesionDetails(lesion)].join(", ");

/** A lesion that was taken settles the intervention. When the last one goes, that is open again. */
function withLesions(statements, lesions) {
  const unsettled = statements.lesions.some(isTaken) ? null : statements.had_intervention;
  return { ...statements, lesions, had_intervention: lesions.some(isTaken) || unsettled };
}
