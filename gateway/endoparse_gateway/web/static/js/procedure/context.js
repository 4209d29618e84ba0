// Shows, compares and edits a procedure's context, which is its patient and exam details.

import { performedText } from "../text/dates.js";
import { humanized } from "../text/format.js";
import { wording } from "../text/wording.js";
import { h } from "../ui/dom.js";
import { input, select } from "../ui/forms.js";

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
  accession_number: "Accession number",
  performed_at: "Performed",
  endoscopist: "Endoscopist",
  unit: "Unit",
  room: "Room",
  indication: "Indication",
  indication_category: "Category of indication",
  age_years: "Age, if no birth date",
  intended_extent: "Intended extent",
  study_instance_uid: "Study UID",
};
const TITLES = { ...PATIENT, ...EXAM };
// These come from an order. They are shown, and the server keeps them in step with the rest.
export const FROM_ORDER = {
  visit: "Visit",
  ordering_provider: "Ordered by",
  performing_provider: "Endoscopist's id",
};
const TYPES = { birth_date: "date", performed_at: "datetime-local", age_years: "number" };

export function patientName({ patient }) {
  const name = [patient?.family_name, patient?.given_name].filter(Boolean).join(", ");
  return name || patient?.id || "No patient";
}

/** The patient's name and id, for dialogs in which the patient must not be mistaken. */
export function patientNameAndId(context) {
  const [name, id] = [patientName(context), context.patient?.id];
  return id && id !== name ? `${name} (${id})` : name;
}

export const pickContext = (procedure) => nest(flatten(procedure));

export const isSamePatient = (one, other) =>
  ["id", "authority"].every((name) => flatten(one)[name] === flatten(other)[name]);

/** Lists the details that are known. Those in `marked` are shown as differing from another list. */
export function detailList(context, { except = [], marked = [] } = {}) {
  const values = { ...flatten(context), ...orderedValues(context) };
  const entry = ([name, title]) =>
    h(
      marked.includes(name) ? "div.differs" : "div",
      h("dt", title),
      h("dd", detailText(name, values[name])),
    );
  const entries = Object.entries({ ...TITLES, ...FROM_ORDER })
    .filter(([name]) => values[name] !== null && !except.includes(name))
    .map(entry);
  return h("dl.particulars", entries);
}

/** Describes each detail that differs, as in "Unit: A → B". */
export function detailChanges(before, after) {
  const [old, next] = [flatten(before), flatten(after)];
  return Object.entries(TITLES)
    .filter(([name]) => old[name] !== next[name])
    .map(
      ([name, title]) =>
        `${title}: ${detailText(name, old[name])} → ${detailText(name, next[name])}`,
    );
}

/** Returns `context`, with its missing details taken from `other`. */
export function mergeContexts(context, other) {
  const [own, more] = [flatten(context), flatten(other)];
  return nest(Object.fromEntries(Object.keys(own).map((name) => [name, own[name] ?? more[name]])));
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
    const values = flatten(context);
    this.#performedAt = values.performed_at;
    for (const control of this.#controls) {
      control.value =
        control.name === "performed_at" ? this.#shownTime : (values[control.name] ?? "");
    }
  }

  get value() {
    const typed = Object.fromEntries(this.#controls.map((c) => [c.name, c.value.trim() || null]));
    // An unchanged time keeps its seconds and its zone. The server adds the zone to a typed time.
    const time = typed.performed_at;
    typed.performed_at = time && (time === this.#shownTime ? this.#performedAt : time);
    typed.age_years &&= Number(typed.age_years);
    return nest(typed);
  }

  /** Updates the fields from `newer`, except those that the user has changed from `seen`. */
  rebase(seen, newer) {
    const [typed, old, next] = [this.value, seen, newer].map(flatten);
    for (const name of Object.keys(typed)) {
      if (typed[name] === old[name]) typed[name] = next[name];
    }
    this.value = nest(typed);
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

const flatten = (context) => ({ ...pick(context.patient, PATIENT), ...pick(context, EXAM) });

function orderedValues({ visit, ordering_provider: orderer, performing_provider: performer }) {
  const name = [orderer?.given_name, orderer?.family_name].filter(Boolean).join(" ");
  return {
    visit: visit?.id ?? null,
    ordering_provider: name || (orderer?.id ?? null),
    performing_provider: performer?.id ?? null,
  };
}

function nest(values) {
  const patient = pick(values, PATIENT);
  return {
    ...pick(values, EXAM),
    patient: Object.values(patient).some(Boolean) ? patient : null,
  };
}

function detailText(name, value) {
  if (value === null) return "none";
  if (name === "performed_at") return performedText(value);
  return wording.choices[name] ? humanized(value) : value;
}

function pick(values, titles) {
  return Object.fromEntries(Object.keys(titles).map((name) => [name, values?.[name] ?? null]));
}
