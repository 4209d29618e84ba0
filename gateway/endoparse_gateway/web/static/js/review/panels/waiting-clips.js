// The clips and stills that have arrived for an exam, and the questions about them.

import { followEvents } from "../../api/events.js";
import { post } from "../../api/http.js";
import { canForAll } from "../../api/session.js";
import { apiPath, change, confirmChange, findProcedure } from "../../procedure/changes.js";
import { patientNameAndId } from "../../procedure/context.js";
import { show } from "../../router.js";
import { clock, periodText } from "../../text/format.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox } from "../../ui/forms.js";
import { button, notice, showFailure } from "../../ui/widgets.js";
import { Loaded } from "../findings/loaded.js";
import { hasSameClips } from "../state/versions.js";

const REASONS = {
  signed: "They would have been joined, but one of the two was already signed.",
  details_differ: "The details of the two do not show that the patient is the same.",
  other_procedure: "It arrived as the same procedure, but one of the two looks like the other kind.",
  several_exams: "Its timestamps continue, but one of the two may hold several exams.",
  order_unknown: "It is of the same study, but the headers do not say which came first.",
  overlap: "It is of the same study, but their times overlap, so it may be a copy.",
  far_apart: "It is of the same study, but they are more than half an hour apart.",
  timestamps_break:
    "The recorder numbered them in a row, but their timestamps do not continue. It may show " +
    "another patient.",
  outside:
    "Their timestamps continue, but the endoscope is not inside the body in both. It may show " +
    "another patient.",
  undone: "They were joined, but that analysis failed or its draft was discarded.",
};

const isSigned = ({ report_status }) => report_status !== "preliminary";
const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

export function waitingClipsNotices(parts) {
  const { draft, signal } = parts;
  const element = h("div.slot");
  const loaded = new Loaded(parts, "/waiting-clips", () => {
    const { questions = [], stills_at_seconds = [], unplaced_stills } = loaded.value ?? {};
    const isJoining = draft.procedure.state === "processing";
    fill(
      element,
      loaded.failure("The waiting clips"),
      isJoining && notice("plain", h("p", "The recording is being analysed again.")),
      !isJoining && questions.map((each) => questionNotice(draft, each)),
      stills_at_seconds.length > 0 && stillsNotice(draft, stills_at_seconds),
      recordingNotice(draft.report, unplaced_stills),
    );
  });
  // The player, the timeline and the pictures all hold times, which move when the clips change.
  const opened = draft.report;
  draft.watch(() => hasSameClips(opened, draft.report) || signal.aborted || show());
  if (draft.procedure.state === "processing") {
    followEvents(draft.procedure.id, () => {}, signal)
      .then(() => (draft.hasUnsaved ? draft.check() : show()))
      .catch(showFailure);
  }
  return element;
}

function questionNotice(draft, question) {
  const { other_id, reason, is_other_earlier, is_kept_apart, held_id } = question;
  const title = is_other_earlier ? "An earlier clip" : "A later clip";
  const link = h("a", { href: `#/procedures/${other_id}` }, title);
  const decide = (text, ask, kind) =>
    canForAll("review") &&
    button(text, () => decideAndReload(draft, (procedure) => ask(procedure, question)), {
      kind,
      "data-key": `${text} ${other_id}`,
    });
  if (is_kept_apart) {
    const text = h("p", link, " has been kept apart, as an exam of its own.");
    return notice("plain", text, h("div.actions", decide("Join…", askToJoin)));
  }
  const held = held_id === other_id ? "that clip" : "this procedure";
  return notice(
    "doubt",
    h(
      "p",
      h("b", link, " may be part of this exam. "),
      REASONS[reason],
      held_id && ` Until someone decides, ${held} is neither counted nor sent.`,
    ),
    h("div.actions", decide("Join…", askToJoin, "primary"), decide("Keep apart", keepApart)),
  );
}

/** `decide` resolves to the id of the procedure to show next, or to nothing if it was cancelled. */
async function decideAndReload(draft, decide) {
  let id = null;
  await draft.runDialog(async (procedure) => void (id = await decide(procedure)), {
    keepsEdits: false,
  });
  if (id === draft.procedure.id) show();
  else if (id) location.hash = `#/procedures/${id}`;
}

async function keepApart(procedure, { other_id }) {
  await post(`${apiPath(procedure)}/waiting-clips:keep-apart`, { other_id });
  return procedure.id;
}

async function askToJoin(procedure, { other_id, is_other_earlier, gap_seconds }) {
  const other = await findProcedure(other_id);
  if (!other) return procedure.id;
  let remainingId = null;
  async function action({ has_no_break }) {
    const body = { other_id, has_no_break: Boolean(has_no_break) };
    remainingId = (await change(procedure, "POST", "/waiting-clips:join", body)).procedure_id;
  }
  const describe = (each) =>
    h(
      "li",
      h("b", patientNameAndId(each)),
      each === procedure ? " (this procedure)" : " (the other clip)",
    );
  await confirmChange(
    { title: "Join the clips into one exam?", verb: "Join", action },
    h("ol", (is_other_earlier ? [other, procedure] : [procedure, other]).map(describe)),
    h(
      "p",
      "Join them only if they show one patient. They are analysed again together. Edits are " +
        "kept, and their times move with the video.",
    ),
    gap_seconds === null
      ? [
          h("p", "The time between them is not known, so nothing is measured across it, unless:"),
          checkbox("The recorder went straight on, with no break", { name: "has_no_break" }),
        ]
      : gap_seconds >= 1 && h("p", `The ${clock(gap_seconds)} between them shows as a gap.`),
    isSigned(procedure) || isSigned(other)
      ? notice("doubt", "The result is a draft. The signed report stays until the draft is signed.")
      : notice("doubt", "To part them again, you would have to split the recording."),
  );
  return remainingId;
}

function stillsNotice(draft, timesSeconds) {
  const decide = (text, verb, kind) => {
    const send = (procedure) =>
      change(procedure, "POST", `/waiting-stills:${verb}`).then(() => procedure.id);
    return canForAll("review") && button(text, () => decideAndReload(draft, send), { kind });
  };
  return notice(
    "doubt",
    h(
      "p",
      h("b", `${count(timesSeconds.length, "photo", "photos")} arrived after signing`),
      `, taken at ${timesSeconds.map((at) => clock(at)).join(", ")}. The signed report is unchanged.`,
    ),
    h("div.actions", decide("Add to a draft", "accept", "primary"), decide("Leave out", "decline")),
  );
}

function recordingNotice({ clips = [] }, unplacedStills) {
  const sentences = [
    clips.length > 0 && `Joined from ${clips.length} clips: ${clips.map(periodText).join(", ")}. `,
    unplacedStills > 0 &&
      `${count(unplacedStills, "still", "stills")} of this study could not be found in the ` +
        "video. Only the recorder or the PACS can show such a still.",
  ].filter(Boolean);
  return sentences.length > 0 && notice("plain", h("p", sentences));
}
