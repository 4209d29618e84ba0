// The queue's questions about one exam. Each choice has a key, a title, and the edit that it makes.
//
// Neighbouring questions share no key, so a doubled key cannot answer two of them.

import { cecumAt, cecumNotReached, cecumUncertain, intervention } from "../review/state/edits.js";
import { isTaken } from "../review/state/finding-edits.js";
import { capitalized, clock, counted } from "../text/format.js";
import { wording } from "../text/wording.js";

const MAX_NUMBERED = 9;

export function firstQuestion(exam) {
  const isColonoscopy = exam.draft.report.procedure === "colonoscopy";
  return isColonoscopy ? cecumQuestion(exam) : removalQuestion(exam);
}

/** The choice of any moment in the storyboard or the video. */
export const momentChoice = (at_seconds) => ({
  at_seconds,
  edit: cecumAt(at_seconds),
  next: removalQuestion,
});

function cecumQuestion(exam) {
  const { statements } = exam.draft.seen.report;
  const numbered = cecumMoments(exam)
    .slice(0, MAX_NUMBERED)
    .map(({ at_seconds, ...rest }, index) => ({
      ...momentChoice(at_seconds),
      ...rest,
      key: String(index + 1),
      title: `Cecum at ${clock(at_seconds)}`,
    }));
  const why = wording.why_not_reached[statements.cecum_not_reached];
  return {
    title: "When was the cecum first reached?",
    advice: "If no picture shows the first arrival, find it in the storyboard and press C.",
    takesMoment: true,
    choices: [
      ...numbered,
      {
        key: "x",
        title: "Not reached",
        note: why ? `Stated so far, because of ${why}` : "You then give the reason",
        next: reasonQuestion,
      },
      {
        key: "u",
        title: "Cannot tell",
        note: "Counts as neither reached nor not reached",
        edit: cecumUncertain(),
        next: removalQuestion,
      },
    ],
  };
}

/** The arrival that the report already has, if any, and then the candidates in order of rank. */
function cecumMoments({ draft, pictures, thumbnails }) {
  const { segments, candidates, key_frames, events, view } = draft.seen.report;
  const isCecum = ({ label }) => label === "cecum";
  const picture = (frame, at_seconds) => () =>
    frame ? pictures.image(frame.at_seconds) : thumbnails.picture(at_seconds);
  const moments = view.candidates
    .map(({ candidate_index, notes }) => ({ ...candidates[candidate_index], notes }))
    .filter(isCecum)
    .toSorted((one, other) => one.rank - other.rank)
    .map(({ start_seconds, key_frame, notes }) => ({
      at_seconds: start_seconds,
      note: notes.join(" · "),
      picture: picture(key_frame, start_seconds),
    }));
  const seen = segments.find((each) => isCecum(each) && each.basis !== "suggested");
  const at_seconds = events.cecum_arrival?.value ?? seen?.start_seconds;
  if (at_seconds === undefined) return moments;
  const isStated = seen?.basis === "person";
  const arrival = {
    at_seconds,
    note: isStated ? "Stated by a person" : "Found by the model",
    picture: picture(!isStated && key_frames.find(isCecum), at_seconds),
  };
  return [arrival, ...moments];
}

function reasonQuestion() {
  const choice = ([why, text], index) => ({
    key: String(index + 1),
    title: capitalized(text),
    edit: cecumNotReached(why),
    next: removalQuestion,
  });
  const choices = Object.entries(wording.why_not_reached).map(choice);
  return { title: "Why was the cecum not reached?", choices };
}

function removalQuestion({ draft }) {
  const { statements, key_frames } = draft.seen.report;
  const takenCount = statements.lesions.filter(isTaken).length;
  const choice = (key, title, value, note) => ({
    key,
    title,
    note: value !== null && value === statements.had_intervention ? "Stated so far" : note,
    edit: intervention(value),
    isDisabled: takenCount > 0 && !value,
  });
  return {
    title: "Was anything removed?",
    advice: takenCount > 0 && `The report lists ${counted(takenCount, "lesion")} as taken.`,
    evidence: key_frames.filter(({ label }) => label === "tool"),
    choices: [
      choice("y", "Yes", true, "A biopsy or polypectomy"),
      choice("n", "No", false, "Nothing was taken"),
      choice("d", "Don't know", null, "It is left unstated"),
    ],
  };
}
