// The bar at the foot of the page, which saves, signs or discards a draft.

import { caller } from "../../api/session.js";
import { hasDraft } from "../../procedure/badges.js";
import { confirmChange } from "../../procedure/changes.js";
import { patientNameAndId } from "../../procedure/context.js";
import { counted } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { h } from "../../ui/dom.js";
import { button, notice } from "../../ui/widgets.js";
import { headlineMeasures } from "../panels/measures.js";
import { describeStatements } from "../state/statement-changes.js";

export function signingBar(draft) {
  const { edits, revision, hasUnsaved, canEdit } = draft;
  const status = edits.length
    ? [h("b", counted(edits.length, "unsaved edit")), ` · ${edits.at(-1).title}`]
    : [h("b", `Revision ${revision.number}`), ` · ${wording.statuses[revision.status]}`];
  const isSigned = !hasUnsaved && revision.status !== "preliminary";
  return [
    h("p", status),
    h(
      "div.actions",
      hasDraft(draft.procedure) && button("Discard draft…", () => askToDiscard(draft)),
      button("Undo", () => draft.undo(), { disabled: !edits.length }),
      button("Save", () => draft.save(), { disabled: !hasUnsaved }),
      button("Sign…", () => askToSign(draft), { kind: "primary", disabled: isSigned || !canEdit }),
    ),
  ];
}

/** What a person must see before they sign: the patient, the main measures and the statements. */
export function signatureSummary({ procedure, report, statements }) {
  const sentences = describeStatements(statements).map(([, text]) => text.replace(/\.?$/, ". "));
  return [
    h("p", h("b", patientNameAndId(procedure))),
    headlineMeasures(report.view),
    sentences.length > 0 && h("p", sentences),
    procedure.match !== "matched" &&
      notice(
        "doubt",
        "The report is not sent until it is matched to a patient. Match it before you sign, " +
          "because changing the patient id removes the signature.",
      ),
  ];
}

async function askToSign(draft) {
  await draft.requireApplied();
  await draft.runDialog(async (procedure) => {
    // On a slow connection the user may have edited meanwhile, and the dialog must show those
    // edits.
    await draft.requireApplied();
    const isCorrection = procedure.report_status !== "preliminary";
    const verb = draft.edits.length ? "Save and sign" : "Sign";
    const outcome = isCorrection ? "corrects the signed report" : "makes the report final";
    return confirmChange(
      { title: "Sign the report", verb, action: () => draft.sign() },
      signatureSummary(draft),
      h("p", `You sign as ${caller.name}. This ${outcome}.`),
    );
  });
}

function askToDiscard(draft) {
  return draft.runDialog((procedure) =>
    confirmChange(
      { title: "Discard the draft?", verb: "Discard draft", action: () => draft.discard() },
      h(
        "p",
        `All changes since revision ${procedure.report_revision} was signed will be lost`,
        draft.edits.length > 0 && ", and so will your unsaved edits",
        ". The signed report stays as it is.",
      ),
    ),
  );
}
