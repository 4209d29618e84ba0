// Fields, forms and dialogs.

import { fill, h } from "./dom.js";
import { button, clearToast, errorText, notice, showFailure } from "./widgets.js";

// The controls to disable during an action. A button of the class "stops" can cancel the action.
const CONTROLS = ":is(input, select, textarea, button):enabled:not(.stops)";

export const field = (label, control) => h("label.field", h("span", label), control);

export const input = (label, name, properties) => field(label, h("input", { name, ...properties }));

export const checkbox = (label, properties) =>
  h("label.check", h("input", { type: "checkbox", ...properties }), label);

export const radio = (label, name, value) =>
  h("label.check", h("input", { type: "radio", name, value, required: true }), label);

/** `titles` holds each option's text by its value. */
export function select(label, name, titles, properties) {
  const options = Object.entries(titles).map(([value, text]) => h("option", { value }, text));
  return field(label, h("select", { name, "aria-label": label, ...properties }, options));
}

export const submit = (text) => h("button.primary", { type: "submit" }, text);

/** The fields that have been filled in, by name. */
export function readValues(element) {
  const texts = [...new FormData(element)].filter(([, value]) => typeof value === "string");
  return Object.fromEntries(texts.map(([k, text]) => [k, text.trim()]).filter(([, text]) => text));
}

/** A form that calls `action` with its values. An error is shown until a field changes. */
export function form(action, ...children) {
  const problem = h("div.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    clearToast();
    fill(problem);
    try {
      await action(readValues(element));
    } catch (error) {
      if (!element.isConnected) showFailure(error);
      else if (error.name !== "AbortError") {
        fill(problem, notice("bad", errorText(withLabels(error, element))));
        problem.scrollIntoView({ block: "nearest" });
      }
    }
    element.ariaBusy = null;
  }
  // Otherwise the browser would keep patients' names, to offer them to the next user.
  const properties = { autocomplete: "off", onsubmit, oninput: () => fill(problem) };
  const element = h("form", properties, children, problem);
  return element;
}

/** Replaces the API's field names in an error, such as "patient.birth_date", with their labels. */
function withLabels(error, { elements }) {
  const labelled = (whole, before, name) => {
    const label = elements[name]?.labels?.[0]?.firstChild.textContent;
    return label ? `${before}${label}: ` : whole;
  };
  error.message = error.message.replace(/(^|; )(?:\w+\.)?(\w+): /g, labelled);
  return error;
}

/**
 * Disables the controls in `element` while `action` runs, because a change would have no effect.
 */
export async function whileDisabled(element, action) {
  const [controls, focused] = [element.querySelectorAll(CONTROLS), document.activeElement];
  for (const control of controls) control.disabled = true;
  try {
    return await action();
  } finally {
    for (const control of controls) control.disabled = false;
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  }
}

/**
 * Opens a dialog, and resolves to whether `action` succeeded. The dialog stays open if `action`
 * fails. It cannot be cancelled while `action` runs, because a sent request cannot be taken back.
 */
export function dialog({ title, verb, action, canCancel = true }, ...children) {
  const cancel = canCancel && button("Cancel", () => element.close());
  const body = form(
    async (values) => {
      await whileDisabled(body, () => action(values));
      element.close("done");
    },
    h("h2", title),
    children,
    h("div.actions", submit(verb), cancel, h("span.quiet.working", "Waiting for the server…")),
  );
  const element = h("dialog", { "aria-label": title }, body);
  const open = new AbortController();
  function holdEscape(event) {
    // Preventing the cancel event is not enough, because a browser allows that only once.
    if (event.key === "Escape" && body.ariaBusy) event.preventDefault();
  }
  addEventListener("keydown", holdEscape, { signal: open.signal });
  // The dialog must not stay open over another patient's page.
  if (canCancel) addEventListener("hashchange", () => element.close(), { signal: open.signal });
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      open.abort();
      element.remove();
      resolve(element.returnValue === "done");
    });
  });
}

/** A form that calls `onChange` when a filter changes. `remembered` keeps values between visits. */
export function filters(remembered, onChange, ...children) {
  function apply(event) {
    event.preventDefault();
    const values = readValues(element);
    // Enter in a text field is both a change and a submission.
    if (event.type === "change" && event.target.type === "search") return;
    remembered.values = values;
    clearToast();
    onChange();
  }
  const properties = { autocomplete: "off", onsubmit: apply, onchange: apply };
  const element = h("form.filters", properties, children);
  for (const [name, value] of Object.entries(remembered.values)) {
    if (element.elements[name]) element.elements[name].value = value;
  }
  return element;
}

export const dateFields = () => [
  input("From", "from_day", { type: "date", min: "1900-01-01", max: "2998-12-31" }),
  input("To", "to_day", { type: "date", min: "1900-01-01", max: "2998-12-31" }),
];

/** Turns the values of `dateFields` into the API's range, which includes both days. */
export function withDateRange({ from_day, to_day, ...rest }) {
  // A year that is still being typed has leading zeros.
  const isWhole = (day) => day >= "1900";
  const dayAfter = (day) => new Date(`${day}T24:00Z`).toISOString().slice(0, 10);
  if (isWhole(from_day)) rest.performed_from = from_day;
  if (isWhole(to_day)) rest.performed_before = dayAfter(to_day);
  return rest;
}
