// Fields, forms and dialogs.

import { fill, h } from "./dom.js";
import { button, messageOf, notice } from "./widgets.js";

export const field = (label, control) => h("label.field", h("span", label), control);

export const input = (label, name, properties) => field(label, h("input", { name, ...properties }));

export const checkbox = (label, properties) =>
  h("label.check", h("input", { type: "checkbox", ...properties }), label);

/** `titles` holds each option's text by its value. */
export function select(label, name, titles, properties) {
  const options = Object.entries(titles).map(([value, text]) => h("option", { value }, text));
  return field(label, h("select", { name, "aria-label": label, ...properties }, options));
}

export const submit = (text) => h("button.primary", { type: "submit" }, text);

/** The fields that have been filled in, by name. */
export function valuesOf(element) {
  const texts = [...new FormData(element)].filter(([, value]) => typeof value === "string");
  return Object.fromEntries(texts.map(([k, text]) => [k, text.trim()]).filter(([, text]) => text));
}

/** `action` is given the values, and its failure is shown within the form. */
export function form(action, ...children) {
  const problem = h("div.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    try {
      await action(valuesOf(element));
    } catch (error) {
      if (error.name !== "AbortError") fill(problem, notice("bad", messageOf(error)));
    }
    element.ariaBusy = null;
  }
  // Otherwise the browser would keep patients' names, to offer them to the next user.
  const element = h("form", { autocomplete: "off", onsubmit }, children, problem);
  return element;
}

/** Resolves to whether `action` was carried out. It stays open while `action` fails. */
export function dialog({ title, verb, action, canCancel = true }, ...children) {
  const cancel = canCancel && button("Cancel", () => element.close());
  const body = form(
    async (values) => {
      await action(values);
      element.close("done");
    },
    h("h2", title),
    children,
    h("div.actions", submit(verb), cancel),
  );
  const element = h("dialog", { "aria-label": title }, body);
  // It must not outlive the view of the patient that it is about.
  if (canCancel) addEventListener("hashchange", () => element.close(), { once: true });
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "done");
    });
  });
}

/** Filters that apply as soon as one changes. `remembered` carries them from visit to visit. */
export function filters(remembered, onChange, ...children) {
  function apply(event) {
    event.preventDefault();
    const values = valuesOf(element);
    // Enter in a text field is both a change and a submission.
    if (event.type === "change" && event.target.type === "search") return;
    remembered.values = values;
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

/** Turns `dateFields` into the API's range. Both days count, in the browser's time zone. */
export function withDateRange({ from_day, to_day, ...rest }) {
  // A year that is still being typed has leading zeros.
  const isWhole = (day) => day >= "1900";
  if (isWhole(from_day)) rest.performed_from = new Date(`${from_day}T00:00`).toISOString();
  if (isWhole(to_day)) rest.performed_before = new Date(`${to_day}T24:00`).toISOString();
  return rest;
}
