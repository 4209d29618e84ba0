// A procedure's context: showing it, and the fields that set it.

import { h } from "./dom.js";
import { input, select } from "./forms.js";
import { humanized, inLocalZone, wallTime } from "./format.js";
import { wording } from "./wording.js";

const PATIENT = {
  id: "Patient id",
  authority: "Id issued by",
  family_name: "Family name",
  given_name: "Given name",
  birth_date: "Born",
  sex: "Sex",
};
const EXAM = {
  order_id: "Order",
  performed_at: "Performed",
  endoscopist: "Endoscopist",
  unit: "Unit",
  indication: "Indication",
  intended_extent: "Intended extent",
  study_instance_uid: "Study UID",
};
const TYPES = { birth_date: "date", performed_at: "datetime-local" };

export function patientName({ patient }) {
  const name = [patient?.family_name, patient?.given_name].filter(Boolean).join(", ");
  return name || patient?.id || "No patient";
}

/** What is known, as a description list. */
export function particulars(context, { except = [] } = {}) {
  const values = flattened(context);
  const entry = ([name, title]) => {
    const text = name === "performed_at" ? wallTime(values[name]) : values[name];
    return h("div", h("dt", title), h("dd", wording.choices[name] ? humanized(text) : text));
  };
  const isShown = ([name]) => values[name] && !except.includes(name);
  return h(
    "dl.particulars",
    Object.entries({ ...PATIENT, ...EXAM })
      .filter(isShown)
      .map(entry),
  );
}

export class ContextFields {
  #performedAt = null;

  element = h("div.context", group("Patient", PATIENT), group("Exam", EXAM));

  set value(context) {
    const values = flattened(context);
    this.#performedAt = values.performed_at;
    for (const control of this.#controls) {
      control.value =
        control.name === "performed_at" ? this.#shownTime : (values[control.name] ?? "");
    }
  }

  get value() {
    const typed = Object.fromEntries(this.#controls.map((c) => [c.name, c.value.trim() || null]));
    const patient = picked(typed, PATIENT);
    const context = picked(typed, EXAM);
    // A time that was left alone keeps its seconds and its own zone.
    const time = typed.performed_at;
    context.performed_at =
      time && (time === this.#shownTime ? this.#performedAt : inLocalZone(time));
    return { ...context, patient: Object.values(patient).some(Boolean) ? patient : null };
  }

  get #shownTime() {
    return this.#performedAt?.slice(0, 16) ?? "";
  }

  get #controls() {
    return [...this.element.querySelectorAll("[name]")];
  }
}

function group(legend, titles) {
  const control = ([name, title]) => {
    if (!wording.choices[name]) return input(title, name, { type: TYPES[name], maxlength: 250 });
    const options = wording.choices[name].map((value) => [value, humanized(value)]);
    return select(title, name, { "": "Not stated", ...Object.fromEntries(options) });
  };
  return h("fieldset", h("legend", legend), h("div.fields", Object.entries(titles).map(control)));
}

const flattened = (context) => ({ ...picked(context.patient, PATIENT), ...picked(context, EXAM) });

function picked(values, titles) {
  return Object.fromEntries(Object.keys(titles).map((name) => [name, values?.[name] ?? null]));
}
