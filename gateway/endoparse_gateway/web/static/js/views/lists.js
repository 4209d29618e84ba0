// Lists of procedures: all of them, those that need a patient, and those under way.

import { pause, post } from "../api/http.js";
import { can } from "../api/session.js";
import { STATES, procedureBadges } from "../procedure/badges.js";
import { patientName } from "../procedure/context.js";
import { MATCH_VERBS, editContext } from "../procedure/matching.js";
import { localTime, performedText } from "../text/dates.js";
import { clock } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dateFields, filters, input, select, submit, withDateRange } from "../ui/forms.js";
import { Pager } from "../ui/pager.js";
import { button, table } from "../ui/widgets.js";

const ROOMS_REFRESH_SECONDS = 10;
const mapValues = (object, transform) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, transform(value, key)]));
const STAGES = {
  preliminary: ["Preliminary", { report_status: "preliminary", has_problem: false }],
  final: ["Final", { report_status: "final" }],
  corrected: ["Corrected", { report_status: "corrected" }],
  ...mapValues(STATES, ([title], state) => [title, { state }]),
  problem: ["Nothing measured", { has_problem: true }],
  clips: ["Clip waiting", { has_waiting_clips: true }],
  undelivered: ["Not delivered", { has_failing_delivery: true }],
  excluded: ["Excluded", { is_excluded: true }],
};
// The filters are kept only in memory, because a search may name a patient.
const search = { values: {} };

export function listView(root, { signal }) {
  const getFilters = () => {
    const { stage, ...rest } = withDateRange(search.values);
    return { ...rest, ...STAGES[stage]?.[1] };
  };
  const pager = procedurePager(getFilters, signal, "No procedure matches.");
  const placeholder = "Name, patient id or order";
  const form = filters(
    search,
    pager.restart,
    input("Search", "text", { type: "search", placeholder, maxlength: 250 }),
    select("Procedure", "procedure", { "": "Any", ...wording.procedures }),
    select("Status", "stage", { "": "Any", ...mapValues(STAGES, ([title]) => title) }),
    input("Unit", "unit"),
    input("Endoscopist", "endoscopist"),
    dateFields(),
    submit("Search"),
  );
  fill(root, h("h1", "Procedures"), form, pager.element);
  return pager.restart();
}

export function unmatchedView(root, { signal }) {
  const match = (procedure) =>
    // Always refresh: a cancelled dialog may have saved, if the server's response was lost.
    button(MATCH_VERBS[procedure.match], () => editContext(procedure).finally(pager.refresh), {
      "data-key": procedure.id,
    });
  const empty = "Every procedure has its patient.";
  const pager = procedurePager(
    () => ({ is_matched: false }),
    signal,
    empty,
    can("match") && match,
  );
  const why =
    "These procedures have no patient id, or conflicting details. Their reports are held.";
  fill(root, h("h1", "Waiting for a patient"), h("p.quiet", why), pager.element);
  return pager.restart();
}

export async function roomsView(root, { signal }) {
  const watch = ({ id, is_live, progress }) =>
    h(
      "a",
      { href: `#/live/${id}`, "data-key": id },
      `${is_live ? "Room view" : "Findings in the file"}, at ${clock(progress.done_seconds)}`,
    );
  const empty = "No procedure is under way.";
  const pager = procedurePager(() => ({ state: "processing" }), signal, empty, watch);
  fill(root, h("h1", "Under way"), pager.element);
  for (;;) {
    await pager.refresh();
    await pause(ROOMS_REFRESH_SECONDS, signal);
  }
}

function procedurePager(getFilters, signal, emptyText, actionFor) {
  const headings = ["Patient", "Procedure", "Performed", "Endoscopist and unit", "Status"];
  const draw = (procedures) => {
    if (!procedures.length) return h("p.empty", emptyText);
    if (!actionFor) return table(headings, procedures.map(cells));
    return table(
      [...headings, "Action"],
      procedures.map((p) => [...cells(p), actionFor(p)]),
    );
  };
  async function find(paging) {
    const page = await post("v1/procedures:search", { ...getFilters(), ...paging }, { signal });
    return { rows: page.procedures, token: page.next_page_token };
  }
  return new Pager(find, draw);
}

/** Includes the range, which is all that tells the exams of a split recording apart. */
function procedureTitle({ procedure, from_seconds, to_seconds }) {
  const title = wording.procedures[procedure];
  return to_seconds ? `${title}, ${clock(from_seconds ?? 0)}–${clock(to_seconds)}` : title;
}

function cells(procedure) {
  const { id, patient, order_id, performed_at } = procedure;
  const twoLines = (first, second) => h("div", first, second && h("div.quiet", second));
  const name = patientName(procedure);
  const link = h("a", { href: `#/procedures/${id}` }, name);
  const identifiers = [patient?.id, patient?.birth_date].filter((text) => text && text !== name);
  return [
    twoLines(link, identifiers.join(" · ")),
    twoLines(procedureTitle(procedure), order_id && `Order ${order_id}`),
    performed_at
      ? performedText(performed_at)
      : twoLines("Undated", `Added ${localTime(procedure.created_at)}`),
    twoLines(procedure.endoscopist, procedure.unit),
    procedureBadges(procedure),
  ];
}
