// Fetches and compares versions. A version is a procedure, its revisions and its report at one
// etag.

import { get } from "../../api/http.js";
import { can } from "../../api/session.js";
import { apiPath, pagePath } from "../../procedure/changes.js";
import { detailChanges } from "../../procedure/context.js";
import { statementChanges } from "./statement-changes.js";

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

/** Fetches the revision that `procedure` names, even if a later one exists by now. */
export async function fetchVersion(procedure, signal) {
  // Only a reviewer is shown a draft. Other users see the current report.
  const number = can("review") ? procedure.latest_revision : procedure.report_revision;
  const [listed, report] = await Promise.all([
    get(`${apiPath(procedure)}/revisions`, { signal }),
    get(`${pagePath(procedure)}/report`, { query: { revision: number }, signal }),
  ]);
  const revisions = listed.revisions.filter((each) => each.number <= procedure.latest_revision);
  const revision = revisions.find((each) => each.number === number);
  return { procedure, revisions, revision, report };
}

/** Describes in sentences everything that changed between two versions. */
export function versionChanges(seen, newer) {
  const [from, to] = [seen.revision.number, newer.revision.number];
  const isDiscarded = !newer.revisions.some(({ number }) => number === from);
  return [
    ...procedureChanges(seen.procedure, newer.procedure),
    isDiscarded && `The draft, revision ${from}, was discarded`,
    ...newer.revisions
      .filter(({ number }) => from < number && number <= to)
      .map((each) => `Revision ${each.number}: ${originText(each)}`),
    !hasSameClips(seen.report, newer.report) && "Its clips have changed, and so have its times",
    ...statementChanges(seen.report.statements, newer.report.statements).map(({ text }) => text),
  ].filter(Boolean);
}

export const hasSameClips = (one, other) =>
  JSON.stringify(one.clips ?? []) === JSON.stringify(other.clips ?? []);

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
