// The people who have signed in, and which endoscopist each of them is.

import { get, post } from "../api/http.js";
import { can } from "../api/session.js";
import { h } from "../ui/dom.js";
import { dialog, select } from "../ui/forms.js";
import { Results } from "../ui/results.js";
import { button, card, table } from "../ui/widgets.js";
import { activityLink } from "./actors.js";

const ABOUT =
  "A person appears here after their first sign-in, and gets their roles from the identity " +
  "provider. With the role read_own, they see only the exams of the endoscopist shown here.";

export function accountsCard(signal) {
  const results = new Results("div.slot");
  const load = () => results.show(async () => draw(await fetchAccounts(signal)));

  function draw(accounts) {
    if (!accounts.length) return h("p.empty", "Nobody has signed in through a provider yet.");
    const link = (account) =>
      button("Link…", () => askToLink(account).finally(load), {
        "aria-label": `Link ${account.name ?? account.actor}`,
      });
    const row = (account) => [
      [account.name ?? account.actor, account.name && h("div.quiet", account.actor)],
      account.staff_id,
      endoscopistText(account),
      // Choosing an endoscopist needs the roster.
      h("div.actions", activityLink(account.actor), can("read") && link(account)),
    ];
    return table(["Account", "Staff id", "Endoscopist", "Action"], accounts.map(row));
  }

  return { element: card("Accounts", h("p.quiet", ABOUT), results.element), load };
}

/** A key with the role read_own is listed too, because it shows nothing until it is linked. */
async function fetchAccounts(signal) {
  const [{ accounts }, { keys }] = await Promise.all([
    get("v1/accounts", { signal }),
    get("v1/keys", { signal }),
  ]);
  const people = accounts.filter(({ actor }) => !actor.startsWith("key:"));
  const toAccount = (actor) => accounts.find((each) => each.actor === actor) ?? { actor };
  const limited = keys.filter(({ roles }) => roles.includes("read_own"));
  return [...people, ...limited.map(({ name }) => toAccount(`key:${name}`))];
}

function endoscopistText({ endoscopist, is_linked }) {
  if (endoscopist) return h("div", endoscopist, !is_linked && h("div.quiet", "by staff id"));
  return h("span.quiet", is_linked ? "One who has no exam any longer" : "None");
}

async function askToLink({ actor, name, endoscopist_id, is_linked }) {
  const { endoscopists } = await get("v1/endoscopists");
  const title = (each) => (each.staff_id ? `${each.name} (${each.staff_id})` : each.name);
  const titles = Object.fromEntries(endoscopists.map((each) => [each.id, title(each)]));
  const action = (values) => post("v1/accounts:link", { actor, ...values });
  const value = is_linked ? endoscopist_id : "";
  return dialog(
    { title: `Link ${name ?? actor}`, verb: "Save", action },
    h("p", "With the role read_own, this account will see every exam of this endoscopist."),
    select("Endoscopist", "endoscopist_id", { "": "No link", ...titles }, { value }),
  );
}
