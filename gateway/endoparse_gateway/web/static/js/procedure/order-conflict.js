// Shows a procedure beside the orders that it conflicts with.

import { get } from "../api/http.js";
import { canForAll } from "../api/session.js";
import { wording } from "../text/wording.js";
import { h } from "../ui/dom.js";
import { button, notice } from "../ui/widgets.js";
import { apiPath } from "./changes.js";
import { detailList } from "./context.js";

const PROBLEMS = {
  details_differ: () => "The order and this recording disagree in the marked details.",
  cancelled: () => "The order has been cancelled. Check that this recording is its patient's.",
  several_orders: () => "Several orders have this recording's number. Choose the right one.",
  other_procedure: (procedure, [order]) =>
    `This recording came as: ${wording.procedures[procedure.procedure]}. ` +
    `The order is for: ${wording.procedures[order.procedure] ?? "either"}.`,
};
const GONE = "The order that this recording conflicted with has been erased.";

/** Resolves to null if no order is the cause of the conflict, or the user may not see orders. */
export async function orderConflict(procedure, { onKeep, onUse }) {
  if (!canForAll("read")) return null;
  const { problem, orders, differing_fields } = await get(`${apiPath(procedure)}/order`);
  if (!problem) return null;
  const marked = differing_fields.map((path) => path.replace("patient.", ""));
  const source = (title, shown, action) =>
    h("section.source", h("h3", title), detailList(shown, { marked }), button("Use these", action));
  const why = orders.length ? PROBLEMS[problem](procedure, orders) : GONE;
  return [
    notice("doubt", `${why} Nothing is sent until you save the right details.`),
    source("This recording", procedure, onKeep),
    orders.map((order) => source(title(order), order, () => onUse(order, marked))),
  ];
}

function title({ id, procedure_ids, source, order_authority, procedure }) {
  if (procedure_ids.includes(id)) return source;
  const about = [wording.procedures[procedure], order_authority && `issued by ${order_authority}`];
  return [`The order from ${source}`, ...about.filter(Boolean)].join(", ");
}
