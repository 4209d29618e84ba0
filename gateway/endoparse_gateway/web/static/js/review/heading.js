// Whose procedure this is.

import { particulars, patientName } from "../context.js";
import { h } from "../dom.js";
import { editContext, MATCH_VERBS } from "../matching.js";
import { show } from "../router.js";
import { can } from "../session.js";
import { standing } from "../standing.js";
import { button } from "../widgets.js";
import { wording } from "../wording.js";

export function heading(procedure, onChange = show, ...actions) {
  async function edit() {
    const changed = await editContext(procedure);
    if (changed) onChange(changed);
  }
  const canMatch = can("review") && !procedure.is_split;
  return h(
    "header.heading",
    h(
      "div.title",
      h("h1", patientName(procedure)),
      h("span", wording.procedures[procedure.procedure]),
      standing(procedure),
      h("div.actions", canMatch && button(MATCH_VERBS[procedure.match], edit), actions),
    ),
    particulars(procedure, { except: ["family_name", "given_name", "study_instance_uid"] }),
  );
}
