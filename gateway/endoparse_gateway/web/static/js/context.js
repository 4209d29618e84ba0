// A procedure's context: showing it, and the fields that set it.

import { performedText } from "./dates.js";
import { h } from "./dom.js";
import { humanized } from "./format.js";
import { input, select } from "./forms.js";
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
const TITLES = { ...PATIENT, ...EXAM };
const TYPES = { birth_date: "date", performed_at: "datetime-local" };

export function patientName({ patient }) {
  const name = [patient?.family_name, patient?.given_name].filter(Boolean).join(", ");
  return name || patient?.id || "No patient";
}

/** The name with the id, for a question that must not be answered for the wrong patient. */
export function identified(context) {
  const [name, id] = [patientName(context), context.patient?.id];
  return id && id !== name ? `${name} (${id})` : name;
}

export const contextOf = (procedure) => nested(flattened(procedure));

export const isSamePatient = (one, other) =>
  ["id", "authority"].every((name) => flattened(one)[name] === flattened(other)[name]);

/** What is known, as a description list. */
export function particulars(context, { except = [] } = {}) {
  const values = flattened(context);
  const entries = Object.entries(TITLES)
    .filter(([name]) => values[name] && !except.includes(name))
    .map(([name, title]) => h("div", h("dt", title), h("dd", textOf(name, values[name]))));
  return h("dl.particulars", entries);
}

/** Each detail in which the two differ, as in "Unit: A → B". */
export function detailChanges(before, after) {
  const [old, next] = [flattened(before), flattened(after)];
  return Object.entries(TITLES)
    .filter(([name]) => old[name] !== next[name])
    .map(([name, title]) => `${title}: ${textOf(name, old[name])} → ${textOf(name, next[name])}`);
}

/** `context`, with whatever it does not say taken from `other`. */
export function filledIn(context, other) {
  const [own, more] = [flattened(context), flattened(other)];
  return nested(
    Object.fromEntries(Object.keys(own).map((name) => [name, own[name] ?? more[name]])),
  );
}

/** The titles of the patient's details that `context` has and `other` lacks. */
export function patientFieldsOnlyIn(context, other) {
  const isOnlyHere = (name) => context.patient?.[name] && !other.patient?.[name];
  return Object.keys(PATIENT)
    .filter(isOnlyHere)
    .map((name) => PATIENT[name]);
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
    // A time that was left alone keeps its seconds and its zone. The server knows the local zone.
    const time = typed.performed_at;
    typed.performed_at = time && (time === this.#shownTime ? this.#performedAt : time);
    return nested(typed);
  }

  /** The fields that still hold what `seen` says take what `newer` says. */
  rebase(seen, newer) {
    const [typed, old, next] = [this.value, seen, newer].map(flattened);
    for (const name of Object.keys(typed)) {
      if (typed[name] === old[name]) typed[name] = next[name];
    }
    this.value = nested(typed);
  }

  get #shownTime() {
    if (!this.#performedAt) return "";
    const [day, time = "00:00"] = performedText(this.#performedAt).split(" ");
    return `${day}T${time}`;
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

function nested(values) {
  const patient = picked(values, PATIENT);
  return {
    ...picked(values, EXAM),
    patient: Object.values(patient).some(Boolean) ? patient : null,
  };
}

function textOf(name, value) {
  if (value === null) return "none";
  if (name === "performed_at") return performedText(value);
  return wording.choices[name] ? humanized(value) : value;
}

function picked(values, titles) {
  return Object.fromEntries(Object.keys(titles).map((name) => [name, values?.[name] ?? null]));
}
