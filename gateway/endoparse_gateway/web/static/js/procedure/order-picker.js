// A day's orders, from which a person picks the one that a recording belongs to.

import { post } from "../api/http.js";
import { performedText } from "../text/dates.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { input } from "../ui/forms.js";
import { badge, button, errorText, notice, table } from "../ui/widgets.js";
import { mergeContexts, patientName } from "./context.js";

const MAX_ORDERS = 100;
const TYPING_PAUSE_MS = 250;

export const dayOf = (moment) => performedText(moment).slice(0, 10);

/** The context `own` with the order's details. An order's plan does not replace what happened. */
export function withOrder(own, order) {
  const planned = ["room", "unit", "study_instance_uid"].filter((name) => own[name]);
  const ordered = { ...order, ...Object.fromEntries(planned.map((name) => [name, own[name]])) };
  // No detail of another patient, and no other order's number, may stay.
  const patient = !order.patient || own.patient?.id === order.patient.id ? own.patient : null;
  const numbers = { order_id: null, accession_number: null };
  return mergeContexts(ordered, { ...own, ...numbers, patient });
}

/** It stays hidden on a server that has no orders. `onPick` is called with the order. */
export class OrderPicker {
  #list = h("div.orders", { "aria-live": "polite" });
  #latest = 0;
  #timer = null;
  #pickedId = null;
  #onPick;
  #procedure;
  #inputs;

  constructor(onPick) {
    this.#onPick = onPick;
    // The fields have no names, so that the form around them does not submit them.
    const fields = {
      day: input("Day", null, { type: "date", min: "1900-01-01", max: "2998-12-31" }),
      room: input("In room", null, { placeholder: "Any room", maxlength: 250 }),
      text: input("Find on any day", null, { placeholder: "Name or number", maxlength: 250 }),
    };
    this.#inputs = Object.entries(fields).map(([name, field]) => [name, field.lastChild]);
    const oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#load(), TYPING_PAUSE_MS);
    };
    // Enter would otherwise submit the form around the picker.
    const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
    this.element = h(
      "fieldset.order-picker",
      { hidden: true },
      h("legend", "Pick the order"),
      h("div.fields", { oninput, onkeydown }, Object.values(fields)),
      this.#list,
    );
  }

  /** Lists the orders of this day and room. `procedure`, if given, leaves out the other type's. */
  async show({ day, room, procedure }) {
    for (const [name, control] of this.#inputs) control.value = { day, room }[name] ?? "";
    this.#procedure = procedure;
    const loading = this.#load();
    if (this.element.hidden) {
      // The details can still be typed if the orders cannot be fetched.
      const any = await search({ page_size: 1 }).catch(() => null);
      this.element.hidden = !any?.orders.length;
    }
    await loading;
  }

  async #load() {
    const number = ++this.#latest;
    const typed = this.#inputs.map(([name, control]) => [name, control.value.trim() || null]);
    const { day, room, text } = Object.fromEntries(typed);
    // A year that is still being typed has leading zeros.
    const wanted = text ? { text } : { room, day: day >= "1900" ? day : null };
    const filters = { ...wanted, procedure: this.#procedure, page_size: MAX_ORDERS };
    const shown = await search(filters).then(
      (page) => this.#draw(page, wanted),
      (error) => notice("bad", errorText(error)),
    );
    if (number === this.#latest) fill(this.#list, shown);
  }

  #draw({ orders, next_page_token }, { room, text }) {
    const time = (order) => Date.parse(order.scheduled_at ?? order.updated_at);
    const offered = orders
      .filter(({ state }) => state !== "cancelled")
      .sort((one, other) => time(one) - time(other));
    if (!offered.length) {
      const advice = room ? " Empty the room to see every room's orders." : "";
      return h("p.quiet", text ? "No order matches." : `No orders on this day.${advice}`);
    }
    const rows = offered.map((order) => [...cells(order), this.#pickButton(order)]);
    return [
      table(["Patient", "Order", "Scheduled", "Endoscopist", "Action"], rows),
      next_page_token && h("p.quiet", "There are more. Give a room or a name."),
    ];
  }

  #pickButton(order) {
    const pick = () => {
      this.#pickedId = order.id;
      for (const each of this.#list.querySelectorAll("button")) {
        each.ariaPressed = String(each === element);
      }
      this.#onPick(order);
    };
    const element = button("Pick", pick, {
      "aria-label": `Pick ${patientName(order)}, order ${orderNumber(order)}`,
      "aria-pressed": String(order.id === this.#pickedId),
    });
    return element;
  }
}

const search = (filters) => post("v1/orders:search", filters);

const orderNumber = (order) => order.order_id ?? order.accession_number;

function cells(order) {
  const { patient, scheduled_at, state } = order;
  const twoLines = (first, second) => h("div", first, second && h("div.quiet", second));
  const identifiers = [patient?.id, patient?.birth_date].filter(Boolean).join(" · ");
  return [
    twoLines(patientName(order), identifiers),
    twoLines(
      [orderNumber(order), " ", state === "recorded" && badge("Has a recording", "doubt")],
      wording.procedures[order.procedure],
    ),
    twoLines(scheduled_at ? performedText(scheduled_at) : "No time", order.room),
    order.endoscopist,
  ];
}
