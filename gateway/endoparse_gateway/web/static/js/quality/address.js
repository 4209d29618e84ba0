// The Quality view's filters. They are kept in the address, so a reload or a bookmark keeps them.

const DEFAULTS = { procedure: "colonoscopy", guideline: "esge", group_by: "endoscopist" };
const KEY = "endoparse.quality";

/** The filters that this tab last used. A link that has none, as in the navigation bar, gets them. */
const latest = () => JSON.parse(sessionStorage.getItem(KEY)) ?? DEFAULTS;

export const qualityAddress = (params) => `#/quality?${new URLSearchParams(params)}`;

export const summaryAddress = () => qualityAddress(latest());

export const filtersFrom = (params) =>
  Object.keys(params).length ? { ...DEFAULTS, ...params } : latest();

/** Puts the filters in the address, without adding a step to the browser's history. */
export function keepFilters(filters) {
  sessionStorage.setItem(KEY, JSON.stringify(filters));
  // The user may have just followed a link to another view.
  if (location.hash.startsWith("#/quality")) history.replaceState(null, "", summaryAddress());
}
