// The library's words, which the gateway supplies.

import { capitalized, clock, humanized } from "./format.js";

export const wording = {};

/** A site's own bundle may have labels that the library has never heard of. */
export const labelTitle = (label) => wording.labels[label] ?? humanized(label);

export const measureTitle = (name) => wording.measures[name]?.title ?? humanized(name);

export function measureText(name, { value, numerator, denominator }) {
  if (value === null) return "Not measurable";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (denominator != null) return `${numerator} of ${denominator}`;
  if (name.endsWith("_seconds")) return clock(value);
  return name.endsWith("_fraction") ? `${Math.round(value * 100)}%` : String(value);
}

/** Why there is no value, or else what the value means. */
export function measureNote(name, { reason }) {
  return reason ? capitalized(wording.reasons[reason]) : (wording.measures[name]?.definition ?? "");
}

/** A model that cannot see all 25 sites offers the ones it can. */
export function headlines(report) {
  const isCoarse = report.measures.site_coverage?.reason === "not_assessed_by_model";
  const swapped = (name) => (isCoarse && name === "site_coverage" ? "assessed_coverage" : name);
  return wording.headlines[report.procedure].map(swapped);
}
