// A version is a procedure as one etag names it: its details, its revisions and its report.

import { get } from "../api.js";
import { pagePathOf, pathOf } from "../changes.js";
import { detailChanges } from "../context.js";
import { can } from "../session.js";
import { statementChanges } from "./stated.js";

const ORIGINS = {
  analysis: "Analysed",
  reanalysis: "Analysed again",
  edit: "Edited",
  signature: "Signed",
  context: "Details corrected",
  withdrawal: "Withdrawn",
};

export const originText = ({ origin, author }) =>
  author ? `${ORIGINS[origin]} by ${author}` : ORIGINS[origin];

/** The revision is the one that `procedure` names, even if a later one exists by now. */
export async function fetchVersion(procedure, signal) {
  // To someone who cannot sign it, a draft is not the report.
  const number = can("review") ? procedure.latest_revision : procedure.report_revision;
  const [listed, report] = await Promise.all([
    get(`${pathOf(procedure)}/revisions`, { signal }),
    get(`${pagePathOf(procedure)}/report`, { query: { revision: number }, signal }),
  ]);
  const revisions = listed.revisions.filter((each) => each.number <= procedure.latest_revision);
  const revision = revisions.find((each) => each.number === number);
  return { procedure, revisions, revision, report };
}

/** In sentences, all that a person who saw the one version has not seen of the other. */
export function versionChanges(seen, newer) {
  const [from, to] = [seen.revision.number, newer.revision.number];
  const isDiscarded = !newer.revisions.some(({ number }) => number === from);
  return [
    ...procedureChanges(seen.procedure, newer.procedure),
    isDiscarded && `The draft, revision ${from}, was discarded`,
    ...newer.revisions
      .filter(({ number }) => from < number && number <= to)
      .map((each) => `Revision ${each.number}: ${originText(each)}`),
    ...statementChanges(seen.report.statements, newer.report.statements).map(({ text }) => text),
  ].filter(Boolean);
}

export function procedureChanges(seen, newer) {
  const { exclusion, match, is_split } = newer;
  return [
    ...detailChanges(seen, newer),
    is_split && !seen.is_split && "The recording was split into exams",
    match === "conflict" && seen.match !== match && "Its details now conflict",
    exclusion && !seen.exclusion && `Excluded by ${exclusion.author}: ${exclusion.reason}`,
    seen.exclusion && !exclusion && "It is no longer excluded",
  ].filter(Boolean);
}
