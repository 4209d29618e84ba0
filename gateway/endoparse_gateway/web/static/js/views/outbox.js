// Deliveries, for an admin to replay or give up.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalized, counted, localTime } from "../format.js";
import { dialog, filters, select } from "../forms.js";
import { Pager } from "../pager.js";
import { can } from "../session.js";
import { badge, button, table } from "../widgets.js";

const TONES = { parked: "bad", pending: "busy", delivered: "good", discarded: "plain" };
const HEADINGS = ["Delivery", "Destination", "Made", "State", "Last error", "Action"];
const wanted = { values: { state: "parked" } };

export function outboxView(root, { signal }) {
  const pager = new Pager(
    (paging) => get("v1/deliveries", { query: { ...wanted.values, ...paging }, signal }),
    ({ deliveries }) =>
      deliveries.length
        ? table(
            HEADINGS,
            deliveries.map((each) => cells(each, pager.refresh)),
          )
        : h("p.empty", `There is no ${wanted.values.state ?? ""} delivery.`),
  );
  const states = Object.fromEntries(Object.keys(TONES).map((each) => [each, capitalized(each)]));
  const state = select("State", "state", { "": "Any", ...states });
  fill(
    root,
    h("h1", "Outbox"),
    h("p.quiet", "A parked delivery holds back later ones of its procedure to that destination."),
    filters(wanted, pager.restart, state, button("Refresh", pager.refresh)),
    pager.element,
  );
  return pager.restart();
}

function cells(delivery, refresh) {
  const { id, state, destination, revision } = delivery;
  const what = `${delivery.is_withdrawal ? "Withdrawal of revision" : "Revision"} ${revision}`;
  const href = can("read") && `#/procedures/${delivery.procedure_id}`;
  const act = (verb) => post(`v1/deliveries/${id}:${verb}`).then(refresh);
  const discard = () =>
    dialog(
      { title: "Discard this delivery?", verb: "Discard", action: () => act("discard") },
      h("p", `${what} will never be sent to ${destination}. Those behind it will go.`),
    );
  return [
    h("div", h("a", { href }, what), h("div.quiet", delivery.control_id)),
    destination,
    localTime(delivery.created_at),
    h(
      "div",
      badge(capitalized(state), TONES[state]),
      h("div.quiet", counted(delivery.attempts, "attempt")),
    ),
    delivery.last_error,
    ["parked", "pending"].includes(state) &&
      h(
        "div.actions",
        button("Replay", () => act("replay")),
        button("Discard", discard),
      ),
  ];
}
