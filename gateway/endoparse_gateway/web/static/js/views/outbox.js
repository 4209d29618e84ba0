// The list of deliveries, where an admin can replay or discard them.

import { UserError } from "../api/errors.js";
import { get, pause, post } from "../api/http.js";
import { can } from "../api/session.js";
import { findProcedure } from "../procedure/changes.js";
import { patientNameAndId } from "../procedure/context.js";
import { localTime } from "../text/dates.js";
import { capitalized, counted } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dialog, filters, select } from "../ui/forms.js";
import { Pager } from "../ui/pager.js";
import { badge, button, notice, table } from "../ui/widgets.js";

const TONES = { parked: "bad", pending: "busy", delivered: "good", discarded: "plain" };
const HEADINGS = ["Procedure", "Delivery", "Destination", "Made", "State", "Last error", "Action"];
const REPLAY_POLL_SECONDS = [0.3, 0.7, 1, 2, 4, 8];
const remembered = { values: { state: "parked" } };

export function outboxView(root, { signal }) {
  const outcome = h("div.slot", { role: "status" });
  async function fetchPage(paging) {
    fill(outcome);
    const page = await get("v1/deliveries", { query: { ...remembered.values, ...paging }, signal });
    return { rows: await withProcedures(page.deliveries, signal), token: page.next_page_token };
  }
  async function replay(delivery) {
    fill(outcome);
    const after = await replayAndWait(delivery, signal).finally(pager.refresh);
    fill(outcome, notice("good", `${deliveryTitle(after)} was delivered to ${after.destination}.`));
  }
  const discard = (delivery) => askToDiscard(delivery).finally(pager.refresh);
  const pager = new Pager(fetchPage, (deliveries) => {
    if (!deliveries.length)
      return h("p.empty", `There is no ${remembered.values.state ?? ""} delivery.`);
    const rows = deliveries.map((each) => cells(each, replay, discard));
    return table(HEADINGS, rows);
  });
  const states = Object.fromEntries(Object.keys(TONES).map((each) => [each, capitalized(each)]));
  const state = select("State", "state", { "": "Any", ...states });
  fill(
    root,
    h("h1", "Outbox"),
    h(
      "p.quiet",
      "A parked delivery has failed, and blocks its procedure's later ones to that destination.",
    ),
    filters(remembered, pager.restart, state, button("Refresh", pager.refresh)),
    outcome,
    pager.element,
  );
  return pager.restart();
}

/** Adds each delivery's procedure, which names the patient, if the user has the role `read`. */
async function withProcedures(deliveries, signal) {
  const ids = can("read") ? [...new Set(deliveries.map((each) => each.procedure_id))] : [];
  // A withdrawal outlives the erasure of its procedure.
  const procedures = await Promise.all(ids.map((id) => findProcedure(id, signal)));
  return deliveries.map((each) => ({
    ...each,
    procedure: procedures[ids.indexOf(each.procedure_id)],
  }));
}

/** Queues the delivery again and waits for the receiver. It fails unless the receiver accepts. */
async function replayAndWait({ id, procedure_id, destination }, signal) {
  const queued = await post(`v1/deliveries/${id}:replay`);
  for (const seconds of REPLAY_POLL_SECONDS) {
    await pause(seconds, signal);
    const query = { procedure_id, destination };
    const { deliveries } = await get("v1/deliveries", { query, signal });
    const now = deliveries.find((each) => each.id === id);
    // The withdrawal of an erased procedure leaves no row once it has been delivered.
    if (!now || now.state === "delivered") return now ?? queued;
    if (now.state === "parked") {
      throw new UserError("WRONG_STATE", `${destination} refused it again: ${now.last_error}`);
    }
    if (now.attempts > queued.attempts && now.last_error) {
      throw new UserError("WRONG_STATE", `it failed again, and is pending: ${now.last_error}`);
    }
  }
  throw new UserError(
    "WRONG_STATE",
    `${destination} has not answered yet; the delivery is pending`,
  );
}

function askToDiscard(delivery) {
  const { id, destination, is_withdrawal } = delivery;
  const action = () => post(`v1/deliveries/${id}:discard`);
  const warning =
    `${destination} will keep the result that this withdraws, perhaps under the wrong patient. ` +
    "Discard it only if someone has removed that result there by hand.";
  return dialog(
    { title: "Discard this delivery?", verb: "Discard", action },
    h("p", h("b", deliveryPatient(delivery))),
    h("p", `${deliveryTitle(delivery)} will never be sent to ${destination}. Later ones will be.`),
    is_withdrawal && notice("bad", warning),
  );
}

function deliveryTitle({ is_withdrawal, revision }) {
  return `${is_withdrawal ? "Withdrawal of revision" : "Revision"} ${revision}`;
}

/**
 * Names the delivery's patient. For a withdrawal after a change of patient, this is the old one.
 */
function deliveryPatient({ id, procedure_id, procedure }) {
  if (!procedure) return can("read") ? `Erased procedure ${procedure_id}` : procedure_id;
  return patientNameAndId(procedure.failing_deliveries.find((each) => each.id === id) ?? procedure);
}

function cells(delivery, replay, discard) {
  const { id, state, procedure } = delivery;
  const href = procedure && `#/procedures/${procedure.id}`;
  const exam = procedure && [wording.procedures[procedure.procedure], procedure.order_id];
  const action = (verb, act) => button(verb, () => act(delivery), { "data-key": `${verb} ${id}` });
  return [
    h(
      "div",
      h("a", { href }, deliveryPatient(delivery)),
      h("div.quiet", exam?.filter(Boolean).join(" · ")),
    ),
    h("div", deliveryTitle(delivery), h("div.quiet", delivery.control_id)),
    delivery.destination,
    localTime(delivery.created_at),
    h(
      "div",
      badge(capitalized(state), TONES[state]),
      h("div.quiet", counted(delivery.attempts, "attempt")),
    ),
    delivery.last_error,
    ["parked", "pending"].includes(state) &&
      h("div.actions", action("Replay", replay), action("Discard", discard)),
  ];
}
