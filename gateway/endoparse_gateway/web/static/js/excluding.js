// Taking a procedure out of the figures: excluding it, or removing an upload that never finished.

import { post } from "./api.js";
import { change, confirmChange, pathOf } from "./changes.js";
import { identified } from "./context.js";
import { h } from "./dom.js";
import { input } from "./forms.js";
import { notice } from "./widgets.js";

export function askToExclude(procedure) {
  const action = ({ reason }) => change(procedure, "PUT", "/exclusion", { reason });
  const isSigned = ["final", "corrected"].includes(procedure.report_status);
  return confirmChange(
    { title: "Exclude this procedure?", verb: "Exclude", action },
    h("p", h("b", identified(procedure))),
    h(
      "p",
      "It is kept, but is neither counted nor sent, and whatever was sent of it is withdrawn. " +
        "Your name and your reason are recorded.",
    ),
    isSigned &&
      notice("doubt", "Its signature lapses. If it is restored, it must be signed again."),
    input("Reason", "reason", { required: true, maxlength: 250 }),
  );
}

export function askToRestore(procedure) {
  const action = () => change(procedure, "DELETE", "/exclusion");
  return confirmChange(
    { title: "Restore this procedure?", verb: "Restore", action },
    h("p", h("b", identified(procedure))),
    h("p", "It is counted again, and its report may be sent."),
  );
}

/** The server refuses this once it has accepted the recording, so no exam can be lost by it. */
export const cancelUpload = (procedure) => post(`${pathOf(procedure)}:cancel`);

/** Once a recording has been accepted, only an admin may erase it. */
export function askToRemove(procedure, { isAccepted }) {
  const action = () => (isAccepted ? change(procedure, "DELETE", "") : cancelUpload(procedure));
  return confirmChange(
    { title: "Remove this procedure?", verb: "Remove", action },
    h("p", h("b", identified(procedure))),
    h("p", "Its details, and whatever was uploaded of its recording, are erased."),
  );
}
