// The API keys: listing, creating and revoking them.

import { UserError } from "../api/errors.js";
import { get, post, send } from "../api/http.js";
import { caller } from "../api/session.js";
import { localTime } from "../text/dates.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, dialog, input } from "../ui/forms.js";
import { Results } from "../ui/results.js";
import { badge, button, card, notice, table } from "../ui/widgets.js";
import { activityLink } from "./actors.js";

const ROLES = {
  submit: "create procedures and send video",
  read: "read all procedures, reports and figures",
  read_own: "read only one endoscopist's exams and figures",
  match: "match, correct details and exclude, but not sign",
  review: "edit, sign and watch video, and all that match allows",
  see_outside: "watch video from outside the body",
  admin: "erase, and manage keys, models, the outbox and the audit record",
};

/** `onChange` is called after a key has been created or revoked. */
export function keysCard(signal, onChange, setLeaveWarning) {
  const [results, secretSlot] = [new Results("div.slot"), h("div.slot", { role: "status" })];
  const load = () => results.show(async () => draw((await get("v1/keys", { signal })).keys));
  // Always reload: the keys may have changed even if the server's response was lost.
  const reloadAfter = (change) => change.finally(() => Promise.all([load(), onChange()]));

  function draw(keys) {
    if (!keys.length) return h("p.empty", "There is no key yet.");
    const row = ({ name, roles, created_at }) => [
      name,
      h("div.badges", roles.map((role) => badge(role))),
      localTime(created_at),
      h(
        "div.actions",
        activityLink(`key:${name}`),
        button("Revoke…", () => reloadAfter(askToRevoke(name)), { "aria-label": `Revoke ${name}` }),
      ),
    ];
    return table(["Name", "Roles", "Created", "Action"], keys.map(row));
  }

  const showSecret = (key) => secretSlot.append(secretNotice(key));
  setLeaveWarning(() => secretSlot.hasChildNodes() && "The new key cannot be shown again.");
  const create = button("New key…", () => reloadAfter(askForKey(showSecret)));
  const about = h("p.quiet", "A key is for a program, such as an interface engine or a connector.");
  return { element: card("Keys", about, secretSlot, results.element, h("div", create)), load };
}

function askForKey(onCreated) {
  async function action({ name, ...ticked }) {
    const roles = Object.keys(ticked);
    if (!roles.length) throw new UserError("INVALID_ARGUMENT", "choose at least one role");
    onCreated(await post("v1/keys", { name, roles }));
  }
  const choice = ([role, allows]) =>
    checkbox(h("span", h("b", role), `: ${allows}`), { name: role, "aria-label": role });
  return dialog(
    { title: "New key", verb: "Create", action },
    input("Name", "name", { required: true, maxlength: 63, placeholder: "such as room-2" }),
    h("fieldset", h("legend", "Roles"), Object.entries(ROLES).map(choice)),
  );
}

function secretNotice({ name, secret }) {
  const select = ({ target }) => target.select();
  const properties = { value: secret, readonly: true, size: 64, onfocus: select };
  const copied = h("span.quiet");
  const copy = () => navigator.clipboard.writeText(secret).then(() => fill(copied, "Copied."));
  const element = notice(
    "good",
    h("p", "Copy the key ", h("b", name), " now. It is not shown again."),
    h(
      "div.actions",
      h("input", { "aria-label": `Secret of ${name}`, ...properties }),
      // A page without TLS has no clipboard.
      navigator.clipboard && button("Copy", copy),
      button("Done", () => element.remove()),
      copied,
    ),
  );
  return element;
}

function askToRevoke(name) {
  const action = () => send("DELETE", `v1/keys/${name}`);
  return dialog(
    { title: `Revoke ${name}`, verb: "Revoke", action },
    h("p", "Whatever uses this key stops working at once. Its name cannot be used again."),
    caller.actor === `key:${name}` && notice("bad", "You are signed in with this key."),
  );
}
