// The dialog that edits a procedure's details: to match a patient, settle a conflict or fix a
// mistake.

import { UserError } from "../api/errors.js";
import { get } from "../api/http.js";
import { canForAll } from "../api/session.js";
import { fill, h } from "../ui/dom.js";
import { dialog } from "../ui/forms.js";
import { button, notice } from "../ui/widgets.js";
import { apiPath, change, findProcedure } from "./changes.js";
import {
  ContextFields,
  FROM_ORDER,
  detailChanges,
  detailList,
  isSamePatient,
  mergeContexts,
  patientFieldsOnlyIn,
  patientNameAndId,
} from "./context.js";
import { orderConflict } from "./order-conflict.js";
import { OrderPicker, dayOf, withOrder } from "./order-picker.js";

export const MATCH_VERBS = {
  matched: "Change details",
  no_patient_id: "Match to a patient",
  conflict: "Settle the conflict",
};

/** Resolves to whether the details were saved. `focus` names the field to start in. */
export async function editContext(shown, { focus } = {}) {
  const fields = new ContextFields();
  const [conflict, keptNote] = [h("div.slot"), h("div.slot", { role: "status" })];
  const consequence = h("div.slot", { role: "status" });
  let procedure = shown;
  let cleared = [];
  const picker = new OrderPicker((order) => {
    // The person has chosen among one day's orders, and so has dated an undated recording.
    const day = order.scheduled_at && `${dayOf(order.scheduled_at)}T00:00:00`;
    fillFields(withOrder({ ...procedure, performed_at: procedure.performed_at ?? day }, order));
  });

  function fillFields(context, note) {
    fields.value = context;
    cleared = [];
    fill(keptNote, note && notice("doubt", note));
    warn();
  }
  const warn = () => fill(consequence, consequenceNotice(procedure, fields.value));
  async function showConflict() {
    if (procedure.match !== "conflict") return fill(conflict);
    const withItsOrder = await orderConflict(procedure, {
      onKeep: () => fillFields(procedure),
      onUse(order, differing) {
        fillFields(withOrder(procedure, order));
        // The form has no field for these. Once they are cleared, the server takes the order's.
        cleared = differing.filter((name) => name in FROM_ORDER);
      },
    });
    const hasOtherCause = procedure.conflicts_with || procedure.recorded_contexts.length > 0;
    fill(conflict, hasOtherCause && (await conflictSources(procedure, fillFields)), withItsOrder);
  }

  /** Loads another user's changes into the fields that this user has not edited. */
  async function loadNewer() {
    const [seen, newer] = [procedure, await get(apiPath(procedure))];
    const changes = detailChanges(seen, newer);
    procedure = newer;
    fields.rebase(seen, newer);
    warn();
    await showConflict();
    const what = changes.length
      ? `Someone has changed ${changes.join("; ")}`
      : "The report has changed";
    return new UserError("STALE_REVISION", `nothing was saved. ${what}. Check, and save again`);
  }

  async function action() {
    const context = { ...fields.value, ...Object.fromEntries(cleared.map((name) => [name, null])) };
    const saved = await change(procedure, "PUT", "/context", context).catch(async (error) => {
      throw error.isStale ? await loadNewer() : error;
    });
    if (saved.match !== "conflict") return;
    procedure = saved;
    await showConflict();
    throw new UserError(
      "WRONG_STATE",
      "the details are saved, but still conflict; save again if this patient is right",
    );
  }

  fields.element.addEventListener("input", warn);
  if (focus) fields.element.querySelector(`[name=${focus}]`).autofocus = true;
  fillFields(procedure);
  await showConflict();
  if (procedure.match !== "matched" && canForAll("read")) {
    await picker.show({ ...procedure, day: dayOf(procedure.performed_at ?? procedure.created_at) });
  }
  return dialog(
    { title: MATCH_VERBS[procedure.match], verb: "Save details", action },
    conflict,
    picker.element,
    keptNote,
    fields.element,
    consequence,
  );
}

function consequenceNotice(procedure, context) {
  const isSigned = ["final", "corrected"].includes(procedure.report_status);
  if (isSamePatient(procedure, context)) {
    const isCorrection = isSigned && detailChanges(procedure, context).length > 0;
    const text = "The report keeps its signature, and is sent as a correction in your name.";
    return isCorrection && notice("doubt", text);
  }
  const texts = [
    procedure.patient?.id &&
      "This moves the procedure to another patient. Any report sent for the current patient " +
        "is withdrawn. ",
    isSigned && "The signature is removed, and the report must be signed again.",
  ].filter(Boolean);
  return texts.length > 0 && notice("bad", texts);
}

async function conflictSources(procedure, fillFields) {
  const { recorded_contexts: headers, conflicts_with: otherId } = procedure;
  const source = (title, shown, onUse) =>
    h("section.source", h("h3", title), detailList(shown), button("Use these", onUse));
  function useHeader(header) {
    const kept = patientFieldsOnlyIn(procedure, header);
    const isDoubtful = kept.length > 0 && header.patient?.id !== procedure.patient?.id;
    const note = `Kept as submitted: ${kept.join(", ")}. Check that they are this patient's.`;
    fillFields(mergeContexts(header, procedure), isDoubtful && note);
  }
  // Nothing is taken from a header that names another patient.
  const agreeing = headers.filter(({ patient }) => patient?.id === procedure.patient?.id);
  const other = otherId && (await findProcedure(otherId));
  const advice = other
    ? `The same video was also sent for ${patientNameAndId(other)}. If that is wrong, move ` +
      "or exclude that procedure too, or its report stays filed."
    : "The same video was also sent for another patient, whose procedure has been erased.";
  return [
    otherId && notice("bad", `${advice} This report is not sent until you save the right details.`),
    headers.length > 0 && [
      h("p", "These details disagree. Nothing is sent until you save the right details."),
      source("As submitted", procedure, () =>
        fillFields(agreeing.reduce(mergeContexts, procedure)),
      ),
      headers.map((each) => source("In the recording", each, () => useHeader(each))),
    ],
  ];
}
