// Saving and signing, and what to do when someone else saved first.

import { patientName } from "../context.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { dialog } from "../forms.js";
import { caller } from "../session.js";
import { button, notice } from "../widgets.js";
import { wording } from "../wording.js";
import { headlineMeasures } from "./measures.js";

export function signingBar(draft) {
  const { edits, revision } = draft;
  if (draft.isStale) return staleNotice(draft);
  const status = edits.length
    ? [h("b", counted(edits.length, "unsaved edit")), ` · ${edits.at(-1).title}`]
    : [h("b", `Revision ${revision.number}`), ` · ${wording.statuses[revision.status]}`];
  const isSigned = !edits.length && revision.status !== "preliminary";
  return [
    h("p", status),
    h(
      "div.actions",
      button("Undo", () => draft.undo(), { disabled: !edits.length }),
      button("Save", () => unlessStale(draft.save()), { disabled: !edits.length }),
      button("Sign…", () => askToSign(draft), { kind: "primary", disabled: isSigned }),
    ),
  ];
}

function staleNotice(draft) {
  const { number, author } = draft.revisions.at(-1);
  const titles = draft.edits.map(({ title }) => title);
  const catchUp = (text, keepsEdits, kind) =>
    button(text, () => draft.catchUp({ keepsEdits }), { kind });
  return notice(
    "bad",
    h(
      "p",
      h(
        "b",
        `Revision ${number} was saved${author ? ` by ${author}` : ""} while you were working. `,
      ),
      titles.length
        ? `Your edits are not saved, and are still here: ${titles.join("; ")}.`
        : "Nothing was signed.",
    ),
    h(
      "div.actions",
      titles.length
        ? [
            catchUp(`Apply my edits to revision ${number}`, true, "primary"),
            button("Undo", () => draft.undo()),
            catchUp("Discard my edits", false),
          ]
        : catchUp(`Show revision ${number}`, false, "primary"),
    ),
  );
}

async function askToSign(draft) {
  // A field that was left by this very click has an edit on its way.
  await draft.settled();
  if (draft.isStale) return;
  const { procedure, report, edits } = draft;
  const isCorrection = procedure.report_status !== "preliminary";
  const verb = edits.length ? "Save and sign" : "Sign";
  const patient = [patientName(procedure), procedure.patient?.id && `(${procedure.patient.id})`];
  const outcome = isCorrection ? "corrects the signed report" : "makes the report final";
  await dialog(
    { title: "Sign the report", verb, action: () => unlessStale(draft.sign()) },
    h("p", h("b", patient.filter(Boolean).join(" "))),
    headlineMeasures(report),
    procedure.match !== "matched" &&
      notice("doubt", "It is not sent until it is matched to a patient."),
    h("p", `You sign as ${caller.actor}. This ${outcome}.`),
  );
}

/** The bar itself tells of a stale revision. */
async function unlessStale(saving) {
  try {
    await saving;
  } catch (error) {
    if (error.reason !== "STALE_REVISION") throw error;
  }
}
