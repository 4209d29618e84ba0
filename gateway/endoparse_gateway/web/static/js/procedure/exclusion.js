// Dialogs that exclude a procedure, restore it, or remove one that has no report.

import { post } from "../api/http.js";
import { h } from "../ui/dom.js";
import { input } from "../ui/forms.js";
import { notice } from "../ui/widgets.js";
import { apiPath, change, confirmChange } from "./changes.js";
import { patientNameAndId } from "./context.js";

export function askToExclude(procedure) {
  const action = ({ reason }) => change(procedure, "PUT", "/exclusion", { reason });
  const isSigned = ["final", "corrected"].includes(procedure.report_status);
  return confirmChange(
    { title: "Exclude this procedure?", verb: "Exclude", action },
    h("p", h("b", patientNameAndId(procedure))),
    h(
      "p",
      "The procedure is kept, but is left out of the quality figures and is not sent. Any report " +
        "already sent is withdrawn. Your name and your reason are recorded.",
    ),
    isSigned &&
      notice("doubt", "The signature is removed. A restored procedure must be signed again."),
    input("Reason", "reason", { required: true, maxlength: 250 }),
  );
}

export function askToRestore(procedure) {
  const action = () => change(procedure, "DELETE", "/exclusion");
  return confirmChange(
    { title: "Restore this procedure?", verb: "Restore", action },
    h("p", h("b", patientNameAndId(procedure))),
    h("p", "The procedure counts in the quality figures again, and its report can be sent."),
  );
}

/** This cannot lose an exam, because the server refuses it once the recording is accepted. */
export const cancelUpload = (procedure) => post(`${apiPath(procedure)}:cancel`);

/** Only an admin may erase a procedure whose recording has been accepted. */
export function askToRemove(procedure, { isAccepted }) {
  const action = () => (isAccepted ? change(procedure, "DELETE", "") : cancelUpload(procedure));
  return confirmChange(
    { title: "Remove this procedure?", verb: "Remove", action },
    h("p", h("b", patientNameAndId(procedure))),
    h("p", "Its details, and whatever was uploaded of its recording, are erased."),
  );
}
