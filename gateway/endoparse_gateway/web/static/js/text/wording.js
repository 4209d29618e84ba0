// Titles and other wording from the server, loaded at start. A report's own text is in its `view`.

import { capitalized, humanized } from "./format.js";

export const wording = {};

/** A hospital's own bundle may have labels that the server has no title for. */
export const labelTitle = (label) => wording.labels[label] ?? humanized(label);

export const measureTitle = (name) => wording.measures[name];

export const reasonText = (reason) => capitalized(wording.reasons[reason]);
