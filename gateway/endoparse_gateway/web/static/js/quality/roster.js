// The roster of endoscopists: their spellings and staff ids, and merging two who are one person.

import { get, post, send } from "../api/http.js";
import { canForAll } from "../api/session.js";
import { counted } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { dialog, input, select } from "../ui/forms.js";
import { Results } from "../ui/results.js";
import { button, card, table } from "../ui/widgets.js";
import { summaryAddress } from "./address.js";

const ABOUT =
  "Names that differ only in case and spacing are one person. Merge any other spellings here. " +
  "A merge changes the figures and filters, changes no report, and can be undone.";

export function showRoster(root, _, signal) {
  const results = new Results("div.quality");
  const load = () =>
    results.show(async () => drawRoster(await get("v1/endoscopists", { signal }), changeButton));
  // Always reload: the roster may have changed even if the server's response was lost.
  const changeButton = (text, label, change) =>
    canForAll("review") && button(text, () => change().finally(load), { "aria-label": label });
  const back = h("a", { href: summaryAddress() }, "Back to the summary");
  const head = h("div.quality-head", h("div.actions", h("h1", "Endoscopists"), back));
  fill(root, head, h("p.quiet", ABOUT), results.element);
  return load();
}

const withCount = ({ name, procedures }) => `${name} (${counted(procedures, "procedure")})`;

function drawRoster({ endoscopists, likely_matches }, changeButton) {
  if (!endoscopists.length) return h("p.empty", "No procedure names an endoscopist yet.");
  const find = (id) => endoscopists.find((each) => each.id === id);

  function match({ endoscopist_id, into }) {
    const [merged, kept] = [find(endoscopist_id), find(into)];
    const merge = () => askToMerge(merged, endoscopists, kept);
    const label = `Merge ${merged.name} into ${kept.name}`;
    return [withCount(merged), withCount(kept), changeButton("Merge", label, merge)];
  }

  function spelling(each, index) {
    const undo = () => post(`v1/endoscopists/${each.id}:unmerge`);
    const label = `Undo the merge of ${each.name}`;
    return h("div.actions", withCount(each), index > 0 && changeButton("Undo merge", label, undo));
  }

  const row = (person) => [
    person.name,
    person.staff_id,
    person.spellings.map(spelling),
    h(
      "div.actions",
      changeButton("Edit", `Edit ${person.name}`, () => askForDetails(person)),
      endoscopists.length > 1 &&
        changeButton("Merge", `Merge ${person.name}`, () => askToMerge(person, endoscopists)),
    ),
  ];
  return [
    likely_matches.length > 0 &&
      card(
        "May be one person",
        h("p.quiet", "If they are two people, give each a staff id, and the pair leaves this list."),
        table(["Name", "May be", "Action"], likely_matches.map(match)),
      ),
    card("Roster", table(["Name", "Staff id", "Spellings", "Action"], endoscopists.map(row))),
  ];
}

function askToMerge(person, everyone, suggested) {
  const others = everyone.filter((each) => each !== person);
  const titles = Object.fromEntries(others.map((each) => [each.id, withCount(each)]));
  const action = ({ into }) => post(`v1/endoscopists/${person.id}:merge`, { into });
  return dialog(
    { title: `Merge ${person.name}`, verb: "Merge", action },
    h("p", `Every exam of ${person.name}, past and future, will count as this endoscopist's.`),
    select("Same person as", "into", { "": "", ...titles }, { required: true, value: suggested?.id }),
  );
}

function askForDetails({ id, name, staff_id }) {
  const action = (json) => send("PUT", `v1/endoscopists/${id}`, { json });
  return dialog(
    { title: `Edit ${name}`, verb: "Save", action },
    input("Name", "name", { value: name, required: true, maxlength: 250 }),
    input("Staff id", "staff_id", { value: staff_id, maxlength: 250 }),
  );
}
