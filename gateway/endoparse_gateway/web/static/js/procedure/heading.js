// The heading of a procedure's page: the patient, and the actions on the whole procedure.

import { can, canForAll } from "../api/session.js";
import { wording } from "../text/wording.js";
import { h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";
import { procedureBadges } from "./badges.js";
import { detailList, patientName } from "./context.js";
import { askToExclude, askToRestore } from "./exclusion.js";
import { MATCH_VERBS, editContext } from "./matching.js";

/** `runDialog` opens a dialog about the procedure, as `Draft.runDialog` does. */
export function heading(procedure, runDialog, ...actions) {
  const isOpen = can("match") && !procedure.is_split && !procedure.joined_into;
  const mayChange = canForAll("match") || procedure.match === "matched";
  const [verb, ask] = procedure.exclusion ? ["Restore…", askToRestore] : ["Exclude…", askToExclude];
  return h(
    "header.heading",
    h(
      "div.title",
      h("h1", patientName(procedure)),
      h("span", wording.procedures[procedure.procedure]),
      procedureBadges(procedure),
      h(
        "div.actions",
        isOpen && mayChange && button(MATCH_VERBS[procedure.match], () => runDialog(editContext)),
        actions,
        isOpen && canForAll("match") && button(verb, () => runDialog(ask, { keepsEdits: false })),
      ),
    ),
    detailList(procedure, { except: ["family_name", "given_name", "study_instance_uid"] }),
  );
}
