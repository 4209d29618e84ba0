// The Quality view: a summary, the exams behind one of its figures, or the roster.

import { showExams } from "../quality/exams.js";
import { showRoster } from "../quality/roster.js";
import { showSummary } from "../quality/summary.js";

const PARTS = { exams: showExams, roster: showRoster };

export function qualityView(root, { params: { part, ...params }, signal }) {
  return (Object.hasOwn(PARTS, part) ? PARTS[part] : showSummary)(root, params, signal);
}
