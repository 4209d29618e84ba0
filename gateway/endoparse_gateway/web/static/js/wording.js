// The library's words, which the gateway supplies. A report's own words are in its `view`.

import { capitalized, humanized } from "./format.js";

export const wording = {};

/** A site's own bundle may have labels that the library does not know. */
export const labelTitle = (label) => wording.labels[label] ?? humanized(label);

export const measureTitle = (name) => wording.measures[name];

export const reasonText = (reason) => capitalized(wording.reasons[reason]);
