// Saying whose procedure it is: matching it, settling a conflict, or moving it.

import { get } from "./api.js";
import { change, pathOf, unlessErased } from "./changes.js";
import {
  ContextFields,
  detailChanges,
  filledIn,
  identified,
  isSamePatient,
  particulars,
  patientFieldsOnlyIn,
} from "./context.js";
import { fill, h } from "./dom.js";
import { dialog } from "./forms.js";
import { Refusal } from "./refusal.js";
import { button, notice } from "./widgets.js";

export const MATCH_VERBS = {
  matched: "Change details",
  no_patient_id: "Match to a patient",
  conflict: "Settle the conflict",
};

/** Resolves to whether the details were saved. */
export async function editContext(shown) {
  const fields = new ContextFields();
  const [conflict, borrowed] = [h("div.slot"), h("div.slot", { role: "status" })];
  const consequence = h("div.slot", { role: "status" });
  let procedure = shown;

  function take(context, note) {
    fields.value = context;
    fill(borrowed, note && notice("doubt", note));
    warn();
  }
  const warn = () => fill(consequence, consequenceOf(procedure, fields.value));
  async function showConflict() {
    fill(conflict, procedure.match === "conflict" && (await sources(procedure, take)));
  }

  /** What the person typed stays. The fields that they left alone take the newer values. */
  async function catchUp() {
    const [seen, newer] = [procedure, await get(pathOf(procedure))];
    const changes = detailChanges(seen, newer);
    procedure = newer;
    fields.rebase(seen, newer);
    warn();
    await showConflict();
    const what = changes.length
      ? `Someone has changed ${changes.join("; ")}`
      : "The report has changed";
    return new Refusal("STALE_REVISION", `nothing was saved. ${what}. Check, and save again`);
  }

  async function action() {
    const saved = await change(procedure, "PUT", "/context", fields.value).catch(async (error) => {
      throw error.isStale ? await catchUp() : error;
    });
    if (saved.match !== "conflict") return;
    procedure = saved;
    await showConflict();
    throw new Refusal("WRONG_STATE", "it is saved, but held; save again if this patient is right");
  }

  fields.element.addEventListener("input", warn);
  take(procedure);
  await showConflict();
  return dialog(
    { title: MATCH_VERBS[procedure.match], verb: "Save details", action },
    conflict,
    borrowed,
    fields.element,
    consequence,
  );
}

function consequenceOf(procedure, context) {
  const isSigned = ["final", "corrected"].includes(procedure.report_status);
  if (isSamePatient(procedure, context)) {
    const isCorrection = isSigned && detailChanges(procedure, context).length > 0;
    const text = "The report keeps its signature, and is sent as a correction in your name.";
    return isCorrection && notice("doubt", text);
  }
  const texts = [
    procedure.patient?.id &&
      "This moves the procedure to another patient. Whatever was sent for the present patient " +
        "is withdrawn. ",
    isSigned && "The signature lapses, and the report must be signed again.",
  ].filter(Boolean);
  return texts.length > 0 && notice("bad", texts);
}

async function sources(procedure, take) {
  const { recorded_contexts: headers, conflicts_with: otherId } = procedure;
  const source = (title, shown, onUse) =>
    h("section.source", h("h3", title), particulars(shown), button("Use these", onUse));
  function useHeader(header) {
    const kept = patientFieldsOnlyIn(procedure, header);
    const isDoubtful = kept.length > 0 && header.patient?.id !== procedure.patient?.id;
    const note = `Kept as submitted: ${kept.join(", ")}. Check that they are this patient's.`;
    take(filledIn(header, procedure), isDoubtful && note);
  }
  // Nothing is taken from a header that names another patient.
  const agreeing = headers.filter(({ patient }) => patient?.id === procedure.patient?.id);
  const other = otherId && (await unlessErased(otherId));
  const advice = other
    ? `The same video was also sent for ${identified(other)}. If that is wrong, move or exclude ` +
      "that procedure too, or its report stays filed."
    : "The same video was also sent for another patient, whose procedure has been erased.";
  return [
    otherId &&
      notice(
        "bad",
        `${advice} Nothing of this one is sent until you save the right details, or exclude it.`,
      ),
    headers.length > 0 && [
      h("p", "These disagree. Nothing is sent until you save the right details."),
      source("As submitted", procedure, () => take(agreeing.reduce(filledIn, procedure))),
      headers.map((each) => source("In the recording", each, () => useHeader(each))),
    ],
  ];
}
