// The list of deliveries, where an admin can replay or discard them, and confirm a removal.

import { UserError } from "../api/errors.js";
import { get, pause, post } from "../api/http.js";
import { can } from "../api/session.js";
import { findProcedure } from "../procedure/changes.js";
import { patientNameAndId } from "../procedure/context.js";
import { localTime } from "../text/dates.js";
import { counted } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dialog, filters, select } from "../ui/forms.js";
import { Pager } from "../ui/pager.js";
import { badge, button, card, notice, table } from "../ui/widgets.js";

const STATES = {
  parked: ["Parked", "bad"],
  to_remove: ["To remove by hand", "bad"],
  pending: ["Pending", "busy"],
  delivered: ["Delivered", "good"],
  discarded: ["Discarded", "plain"],
};
const REMOVAL_HEADINGS = ["Object", "Series UID", "Instance UID"];
// A longer list continues when these have been removed.
const MAX_REMOVALS = 20;
const HEADINGS = ["Procedure", "Delivery", "Destination", "Made", "State", "Last error", "Action"];
const REPLAY_POLL_SECONDS = [0.3, 0.7, 1, 2, 4, 8];
const remembered = { values: { state: "parked" } };

export function outboxView(root, { signal }) {
  const outcome = h("div.slot", { role: "status" });
  const removals = h("div.slot");
  /** These are shown whatever the filter is, because a PACS holds a wrong report meanwhile. */
  async function showRemovals() {
    const query = { state: "to_remove", page_size: MAX_REMOVALS };
    const page = await get("v1/deliveries", { query, signal });
    const confirm = (delivery) => askToConfirmRemoval(delivery).finally(pager.refresh);
    const deliveries = await withProcedures(page.deliveries, signal);
    fill(
      removals,
      deliveries.map((each) => removalCard(each, confirm)),
      page.next_page_token && h("p", "More removals are waiting. They appear as these are done."),
    );
  }
  async function fetchPage(paging) {
    fill(outcome);
    const query = { ...remembered.values, ...paging };
    const [page] = await Promise.all([get("v1/deliveries", { query, signal }), showRemovals()]);
    return { rows: await withProcedures(page.deliveries, signal), token: page.next_page_token };
  }
  async function replay(delivery) {
    fill(outcome);
    const after = await replayAndWait(delivery, signal).finally(pager.refresh);
    fill(outcome, notice("good", `${deliveryTitle(after)} was delivered to ${after.destination}.`));
  }
  const discard = (delivery) => askToDiscard(delivery).finally(pager.refresh);
  const pager = new Pager(fetchPage, (deliveries) => {
    if (!deliveries.length) return h("p.empty", emptyText(remembered.values.state));
    const rows = deliveries.map((each) => cells(each, replay, discard));
    return table(HEADINGS, rows);
  });
  const states = Object.fromEntries(Object.entries(STATES).map(([each, [text]]) => [each, text]));
  const state = select("State", "state", { "": "Any", ...states });
  fill(
    root,
    h("h1", "Outbox"),
    removals,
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
    if (!now || ["delivered", "to_remove"].includes(now.state)) return now ?? queued;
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

function emptyText(state) {
  return state === "to_remove" ? "Nothing must be removed." : `There is no ${state ?? ""} delivery.`;
}

function removalCard(delivery, confirm) {
  const { id, destination, removals, procedure, is_withdrawal, revision } = delivery;
  const href = procedure && `#/procedures/${procedure.id}`;
  const why = is_withdrawal
    ? `Revision ${revision} has been withdrawn.`
    : "A newer copy of the report has been stored there. Leave what is not listed.";
  const byStudy = Map.groupBy(removals, ({ study_instance_uid: uid, accession_number: number }) =>
    number ? `Accession number ${number}, study ${uid}` : `Study ${uid}`,
  );
  const cells = (each) => [each.title, each.series_instance_uid, each.sop_instance_uid];
  return card(
    `Remove ${counted(removals.length, "object")} from ${destination} by hand`,
    notice("bad", h("p", h("a", { href }, deliveryPatient(delivery)), ". ", why)),
    [...byStudy].map(([study, objects]) => [
      h("p", study),
      table(REMOVAL_HEADINGS, objects.map(cells)),
    ]),
    h(
      "div.actions",
      button("Mark as removed", () => confirm(delivery), { "data-key": `removed ${id}` }),
    ),
  );
}

function askToConfirmRemoval(delivery) {
  const { id, destination } = delivery;
  const action = () => post(`v1/deliveries/${id}:confirmRemoval`);
  return dialog(
    { title: "Have these been removed?", verb: "Confirm", action },
    h("p", h("b", deliveryPatient(delivery))),
    h("p", `Confirm once ${destination} shows none of the listed objects. The list is then closed.`),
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
      badge(...STATES[state]),
      h("div.quiet", counted(delivery.attempts, "attempt")),
    ),
    delivery.last_error,
    ["parked", "pending"].includes(state) &&
      h("div.actions", action("Replay", replay), action("Discard", discard)),
  ];
}
