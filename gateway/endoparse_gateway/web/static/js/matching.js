// Saying whose procedure it is: matching it, settling a conflict, or moving it.

import { put } from "./api.js";
import { ContextFields, particulars } from "./context.js";
import { h } from "./dom.js";
import { dialog } from "./forms.js";
import { button, notice } from "./widgets.js";

export const MATCH_VERBS = {
  matched: "Change details",
  no_patient_id: "Match to a patient",
  conflict: "Settle the conflict",
};

/** Resolves to the changed procedure, or to null if the user thought better of it. */
export async function editContext(procedure) {
  const fields = new ContextFields();
  const move = notice(
    "bad",
    "This moves the procedure to another patient. Whatever was sent for the present patient is " +
      "withdrawn, and the report is sent again once there is a new patient id.",
  );
  function take(context) {
    fields.value = context;
    warnOfMove();
  }
  function warnOfMove() {
    const [old, next] = [procedure.patient, fields.value.patient];
    move.hidden = !old?.id || (old.id === next?.id && old.authority === next?.authority);
  }
  fields.element.addEventListener("input", warnOfMove);
  take(procedure);

  let changed = null;
  async function action() {
    const headers = { "If-Match": `"${procedure.context_etag}"` };
    changed = await put(`v1/procedures/${procedure.id}/context`, fields.value, { headers });
  }
  await dialog(
    { title: MATCH_VERBS[procedure.match], verb: "Save details", action },
    procedure.match === "conflict" && sources(procedure, take),
    fields.element,
    h("div", { role: "status" }, move),
  );
  return changed;
}

function sources(procedure, take) {
  const source = (title, shown, taken) =>
    h(
      "section.source",
      h("h3", title),
      particulars(shown),
      button("Use these", () => take(taken)),
    );
  // Two patients' details must never mix, but a header may not say when, where or by whom.
  const over = (header) => ({
    ...header,
    performed_at: header.performed_at ?? procedure.performed_at,
    unit: header.unit ?? procedure.unit,
    endoscopist: header.endoscopist ?? procedure.endoscopist,
  });
  return [
    h("p", "These disagree. Nothing is sent until you save the right details."),
    source("As submitted", procedure, procedure),
    procedure.recorded_contexts.map((each) => source("In the recording", each, over(each))),
  ];
}
