// The audit record: who read, changed or erased what.

import { auditAddress } from "../access/actors.js";
import { get } from "../api/http.js";
import { can } from "../api/session.js";
import { localTime } from "../text/dates.js";
import { fill, h } from "../ui/dom.js";
import { filters, input, select } from "../ui/forms.js";
import { Pager } from "../ui/pager.js";
import { table } from "../ui/widgets.js";

const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
// These actions have a target that may be a UUID, but need not be a procedure.
const NOT_ON_A_PROCEDURE = /^(endoscopist|account|key|model|order|patient)\./;

export async function auditView(root, { params: { actor, target }, signal }) {
  const names = await fetchNames(signal);
  const state = { values: { ...(actor && { actor }), ...(target && { target }) } };

  async function fetchPage(paging) {
    const query = { ...state.values, ...paging };
    // A procedure's whole address may have been pasted.
    if (query.target?.includes("/")) query.target = UUID.exec(query.target)?.[0] ?? query.target;
    const page = await get("v1/audit", { query, signal });
    return { rows: page.records, token: page.next_page_token };
  }
  const pager = new Pager(fetchPage, (records) =>
    records.length
      ? table(["Time", "Who", "Action", "Target"], records.map((each) => cells(each, names)))
      : h("p.empty", "No record matches."),
  );
  const actors = { "": "Anyone", ...(actor && { [actor]: actor }), ...names };
  fill(
    root,
    h("h1", "Audit record"),
    h("p.quiet", "Newest first. Repeated reads within a minute are recorded once."),
    filters(
      state,
      pager.restart,
      select("Who", "actor", actors),
      input("Procedure's id or address, or another target", "target", { type: "search" }),
      h("button", { type: "submit" }, "Search"),
    ),
    pager.element,
  );
  return pager.restart();
}

/** The present name of each actor who can be chosen. */
async function fetchNames(signal) {
  const [{ accounts }, { keys }] = await Promise.all([
    get("v1/accounts", { signal }),
    get("v1/keys", { signal }),
  ]);
  const others = ["admin", ...keys.map(({ name }) => `key:${name}`)];
  return Object.fromEntries([
    ...accounts.map(({ actor, name }) => [actor, name ?? actor]),
    ...others.map((actor) => [actor, actor]),
  ]);
}

function cells({ at, actor, action, target, source }, names) {
  const name = names[actor] ?? actor;
  const isProcedure = UUID.test(target) && !NOT_ON_A_PROCEDURE.test(action);
  const open = h("a", { href: `#/procedures/${target}` }, "Open");
  return [
    localTime(at, { timeStyle: "medium" }),
    h(
      "div",
      h("a", { href: auditAddress({ actor }) }, name),
      name !== actor && h("div.quiet", actor),
      source && h("div.quiet", `for ${source}`),
    ),
    action,
    h(
      "div.actions",
      h("a", { href: auditAddress({ target }) }, target),
      isProcedure && can("read") && open,
    ),
  ];
}
