// Whose procedure this is, and what can be done with it as a whole.

import { particulars, patientName } from "../context.js";
import { h } from "../dom.js";
import { askToExclude, askToRestore } from "../excluding.js";
import { MATCH_VERBS, editContext } from "../matching.js";
import { can } from "../session.js";
import { standing } from "../standing.js";
import { button } from "../widgets.js";
import { wording } from "../wording.js";

/** `offer` runs a dialog on the procedure, as `Draft.offer` does. */
export function heading(procedure, offer, ...actions) {
  const isOpen = can("review") && !procedure.is_split;
  const [verb, ask] = procedure.exclusion ? ["Restore…", askToRestore] : ["Exclude…", askToExclude];
  return h(
    "header.heading",
    h(
      "div.title",
      h("h1", patientName(procedure)),
      h("span", wording.procedures[procedure.procedure]),
      standing(procedure),
      h(
        "div.actions",
        isOpen && button(MATCH_VERBS[procedure.match], () => offer(editContext)),
        actions,
        isOpen && button(verb, () => offer(ask, { keepsEdits: false })),
      ),
    ),
    particulars(procedure, { except: ["family_name", "given_name", "study_instance_uid"] }),
  );
}
