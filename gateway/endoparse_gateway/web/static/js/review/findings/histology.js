// The panel for histology. A result is an addendum: it is stored at once, and changes no revision.

import { post } from "../../api/http.js";
import { caller } from "../../api/session.js";
import { confirmChange } from "../../procedure/changes.js";
import { patientNameAndId } from "../../procedure/context.js";
import { localTime } from "../../text/dates.js";
import { wording } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { field, select } from "../../ui/forms.js";
import { button, card, table } from "../../ui/widgets.js";
import { isTaken, lesionDetails } from "../state/finding-edits.js";
import { lesionName } from "./lesions.js";
import { Loaded } from "./loaded.js";

const STANDINGS = {
  superseded: "replaced",
  lesion_removed: "its lesion has been deleted",
  other_patient: "entered for another patient; enter it again if it is this patient's",
};

export function histologyPanel(parts) {
  const [{ draft }, element] = [parts, h("div.slot")];
  const loaded = new Loaded(parts, "/addenda", draw);
  const isCurrent = ({ standing }) => standing === "current";
  const findCurrent = ({ id }) =>
    loaded.value.addenda.find((each) => each.lesion_id === id && isCurrent(each));

  function row([lesion, name]) {
    const addendum = findCurrent(lesion);
    const verb = addendum?.histology ? "Correct" : "Enter";
    const enter = () => draft.runDialog((procedure) => ask(procedure, lesion, name));
    return [
      h("div", h("b", name), h("div.quiet", lesionDetails(lesion).join(" · "))),
      h("div", h("b", resultText(addendum)), h("p.written", addendum?.text)),
      addendum && h("span.quiet", `${addendum.author}, ${localTime(addendum.created_at)}`),
      draft.canState && button(`${verb}…`, enter, { "aria-label": `${verb} histology of ${name}` }),
    ];
  }

  function draw() {
    const lesions = draft.seen.report.statements.lesions;
    const named = lesions.map((lesion, index) => [lesion, lesionName(lesion, index)]);
    const taken = named.filter(([lesion]) => isTaken(lesion));
    const earlier = loaded.value?.addenda.filter((each) => !isCurrent(each)) ?? [];
    function item(addendum) {
      const name = named.find(([{ id }]) => id === addendum.lesion_id)?.[1] ?? "A lesion";
      const by = `${addendum.author}, ${localTime(addendum.created_at)}`;
      return h("li", `${name}: ${resultText(addendum)} (${by}); ${STANDINGS[addendum.standing]}`);
    }
    const isOpen = earlier.some(({ standing }) => standing === "other_patient");
    fill(
      element,
      taken.length + earlier.length > 0 &&
        card(
          "Histology",
          h("p.quiet", "A result is an addendum. It does not change what was signed."),
          loaded.failure("The histology"),
          loaded.value &&
            taken.length > 0 &&
            table(["Lesion", "Histology", "Entered by", ""], taken.map(row)),
          earlier.length > 0 &&
            h(
              "details",
              { open: isOpen },
              h("summary", "Earlier results"),
              h("ul", earlier.map(item)),
            ),
        ),
    );
  }

  async function ask(procedure, lesion, name) {
    await loaded.reload();
    const seen = findCurrent(lesion);
    async function action({ histology = null, text = null }) {
      const replaces = seen?.number ?? 0;
      const results = [{ lesion_id: lesion.id, histology, text: histology && text, replaces }];
      const headers = { "If-Match": `"${procedure.etag}"` };
      await post(`${draft.path}/addenda`, { results }, { headers });
    }
    const choices = { "": seen?.histology ? "Retract the result" : "", ...wording.histology };
    const chosen = { value: seen?.histology ?? "", required: !seen?.histology };
    const words = h("textarea", { name: "text", rows: 3, maxlength: 4000, value: seen?.text });
    const isSigned = procedure.report_status !== "preliminary";
    await confirmChange(
      { title: `Histology of ${name}`, verb: "Add addendum", action },
      h(
        "p",
        h("b", patientNameAndId(procedure)),
        " · ",
        [name, ...lesionDetails(lesion)].join(", "),
      ),
      select("Histology", "histology", choices, chosen),
      field("The pathologist's words", words),
      h(
        "p",
        `It is stored at once, as ${caller.name}.`,
        isSigned && " The signed report is sent again as an amendment.",
      ),
    ).finally(() => loaded.reload());
    // No revision has changed.
    return false;
  }

  return element;
}

const resultText = (addendum) => wording.histology[addendum?.histology] ?? "Pending";
