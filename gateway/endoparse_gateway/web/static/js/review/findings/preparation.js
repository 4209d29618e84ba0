// The panel for the bowel preparation, the indication and the notes.

import { editContext } from "../../procedure/matching.js";
import { capitalized } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { field, select } from "../../ui/forms.js";
import { button, card } from "../../ui/widgets.js";
import { bindChoice, bindText } from "../panels/fields.js";
import {
  COLON_SEGMENTS,
  scorePreparation,
  segmentTotal,
  writeNotes,
} from "../state/finding-edits.js";

export function preparationPanel(draft) {
  const isColonoscopy = draft.report.procedure === "colonoscopy";
  const notes = field("Notes", h("textarea", { rows: 2, maxlength: 4000, autocomplete: "off" }));
  return card(
    isColonoscopy ? "Indication, preparation and notes" : "Indication and notes",
    indication(draft),
    isColonoscopy && bostonScores(draft),
    bindText(draft, notes, (statements) => statements.notes, writeNotes),
  );
}

/** Lays out the same, for a user who cannot edit. */
export function readOnlyFindings({ findings }) {
  const particulars = Object.entries(findings?.particulars ?? {});
  const lines = [
    ...particulars.map(([name, text]) => h("p", h("b", `${name}: `), text)),
    ...(findings?.notes ?? []).map((line) => h("p", line)),
  ];
  return lines.length > 0 && card(findings.title, lines);
}

/** The category is one of the procedure's details, which are saved apart from the report. */
function indication(draft) {
  const text = h("span");
  draft.watch(() => {
    const title = wording.indications[draft.procedure.indication_category] ?? "Not stated";
    fill(text, "Category of indication: ", h("b", title));
  });
  const ask = (procedure) => editContext(procedure, { focus: "indication_category" });
  const change = button("Change…", () => draft.runDialog(ask), {
    "aria-label": "Change the indication",
  });
  return h("div.actions", text, change);
}

function bostonScores(draft) {
  function score(title, part, highest, read) {
    const label = select(title, null, {});
    const control = label.querySelector("select");
    const option = (value) => h("option", { value }, value === "" ? "Not stated" : value);
    control.append(...["", ...Array(highest + 1).keys()].map(option));
    // A total that came from a list may end in .5.
    draft.watch(() => {
      const value = String(read(draft.statements) ?? "");
      if (![...control.options].some((each) => each.value === value)) control.append(option(value));
    });
    const makeEdit = (value) => scorePreparation(part, value === "" ? null : Number(value));
    return bindChoice(draft, label, read, makeEdit);
  }
  const segments = COLON_SEGMENTS.map((name) =>
    score(`${capitalized(name)} colon`, name, 3, ({ preparation }) => preparation?.[name]),
  );
  const readTotal = ({ preparation }) => preparation?.total ?? segmentTotal(preparation);
  const [total, verdict] = [score("Boston total", "total", 9, readTotal), h("p.quiet")];
  draft.watch(() => {
    total.querySelector("select").disabled = segmentTotal(draft.statements.preparation) !== null;
    verdict.textContent =
      draft.report.view.findings?.particulars["Bowel preparation"] ??
      "Give the Boston score of each segment, or only the total.";
  });
  return [h("div.scores", segments, total), verdict];
}
