// Saving and signing, and giving up a draft.

import { confirmChange } from "../changes.js";
import { identified } from "../context.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { caller } from "../session.js";
import { hasDraft } from "../standing.js";
import { button, notice } from "../widgets.js";
import { wording } from "../wording.js";
import { headlineMeasures } from "./measures.js";
import { examSentences } from "./stated.js";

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

async function askToSign(draft) {
  await draft.requireApplied();
  await draft.offer(async (procedure) => {
    // On a slow link the person may have gone on editing, and the dialog must show that too.
    await draft.requireApplied();
    const isCorrection = procedure.report_status !== "preliminary";
    const verb = draft.edits.length ? "Save and sign" : "Sign";
    const outcome = isCorrection ? "corrects the signed report" : "makes the report final";
    const sentences = examSentences(draft.statements).map(([, text]) => `${text}. `);
    return confirmChange(
      { title: "Sign the report", verb, action: () => draft.sign() },
      h("p", h("b", identified(procedure))),
      headlineMeasures(draft.report.view),
      sentences.length > 0 && h("p", sentences),
      procedure.match !== "matched" &&
        notice(
          "doubt",
          "It is not sent until it is matched to a patient. Match it first: a signature lapses " +
            "when the patient id changes.",
        ),
      h("p", `You sign as ${caller.actor}. This ${outcome}.`),
    );
  });
}

function askToDiscard(draft) {
  return draft.offer((procedure) =>
    confirmChange(
      { title: "Discard the draft?", verb: "Discard draft", action: () => draft.discard() },
      h(
        "p",
        `All that was changed after revision ${procedure.report_revision} was signed is lost`,
        draft.edits.length > 0 && ", and so are your unsaved edits",
        ". The signed report stands.",
      ),
    ),
  );
}
