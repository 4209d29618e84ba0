// The view of rates and means over many procedures.

import { download, get } from "../api/http.js";
import { clock, counted } from "../text/format.js";
import { labelTitle, wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dateFields, filters, select, withDateRange } from "../ui/forms.js";
import { Results } from "../ui/results.js";
import { badge, button, card, table } from "../ui/widgets.js";

const GUIDELINES = { esge: "ESGE", acg_asge_2024: "ACG/ASGE 2024", uk_2016: "UK 2016" };
const GROUPINGS = { "": "Nothing", unit: "Unit", endoscopist: "Endoscopist" };
const REVIEWS = { all: "All exams", signed: "Signed", unreviewed: "Unreviewed" };
const VERDICTS = { met: ["Met", "good"], not_met: ["Not met", "bad"], open: ["Open", "doubt"] };
const BY_SITE = { missed: "How often each site was missed", seconds: "Mean time at each site" };
const NORMAL_EXAMS =
  "An exam counts here only after someone states that it had no biopsy or polypectomy.";
const remembered = { values: { procedure: "colonoscopy", guideline: "esge" } };

export function qualityView(root, { signal }) {
  const results = new Results("div.quality");
  const load = () =>
    results.show(async () => {
      const query = withDateRange(remembered.values);
      return figures(await get("v1/quality", { query, signal }), query.group_by);
    });
  const exportCsv = () =>
    download("v1/quality.csv", "quality.csv", { query: withDateRange(remembered.values) });
  const form = filters(
    remembered,
    load,
    select("Procedure", "procedure", wording.procedures),
    select("Group by", "group_by", GROUPINGS),
    select("Guideline", "guideline", GUIDELINES),
    dateFields(),
    button("Export CSV", exportCsv),
  );
  fill(root, h("h1", "Quality"), form, results.element);
  return load();
}

function figures({ rows, undated, duplicates, excluded, guideline }, groupBy) {
  const groups = [...Map.groupBy(rows, (row) => row.group)].map(([name, groupRows]) => ({
    title: name ?? (groupBy ? `No ${groupBy} named` : "Everyone"),
    cells: (indicator) =>
      Object.keys(REVIEWS).map((review) => {
        const { indicators } = groupRows.find((row) => row.review === review);
        return figure(indicators.find((each) => each.name === indicator));
      }),
  }));
  const exams = rows.filter((row) => row.review === "all").reduce((n, row) => n + row.exams, 0);
  const repeats = counted(duplicates, "duplicate");
  const left = `${undated} with no date, ${repeats} and ${excluded} excluded`;
  const summary = h("p.counts", h("b", counted(exams, "exam")), `. Left out: ${left}.`);
  if (!exams) return summary;

  const headings = (first) => [first, ...Object.values(REVIEWS)];
  const siteNames = Object.keys(BY_SITE).flatMap((end) => wording.sites.map((s) => `${s}_${end}`));
  const overall = rows[0].indicators.filter(({ name }) => !siteNames.includes(name));
  const byGroup = ({ name, title, unit, target }) =>
    card(
      title,
      name === "withdrawal_seconds" && h("p.quiet", NORMAL_EXAMS),
      target !== null &&
        h("p.quiet", `${GUIDELINES[guideline]}: at least ${formatValue(target, unit)}`),
      table(
        headings(groupBy ? GROUPINGS[groupBy] : "Group"),
        groups.map((g) => [g.title, ...g.cells(name)]),
      ),
    );
  const bySite = ([end, title]) => {
    const lines = (group) =>
      wording.sites.map((s) => [labelTitle(s), ...group.cells(`${s}_${end}`)]);
    const part = (group) =>
      h(
        "details",
        { open: groups.length === 1 },
        h("summary", group.title),
        table(headings("Site"), lines(group)),
      );
    return card(title, groups.map(part));
  };
  return [
    summary,
    h(
      "p.quiet",
      "Each figure covers the exams that could be measured. The possible range shows how far the " +
        "unmeasured exams could move it, and a verdict is open while they could change it. " +
        "Targets apply to many exams, and are not a pass mark for one.",
    ),
    overall.map(byGroup),
    overall.length < rows[0].indicators.length && Object.entries(BY_SITE).map(bySite),
  ];
}

function figure({ unit, eligible, measured, numerator, value, interval, bounds, verdict, target }) {
  if (!eligible) return h("span.quiet", "No eligible exam");
  const text = (number) => formatValue(number, unit, target);
  const range = ({ low, high }) =>
    high === null ? `${text(low)} or more` : `${text(low)} to ${text(high)}`;
  const count = numerator === null ? `Mean of ${measured}` : `${numerator} of ${measured}`;
  const unmeasured = `${eligible - measured} of ${eligible} unmeasured`;
  return h(
    "div.figure",
    h(
      "div.badges",
      value === null ? h("span.withheld", "Not measurable") : h("b", text(value)),
      verdict && badge(...VERDICTS[verdict]),
    ),
    measured > 0 && h("div.quiet", count, interval && ` · 95% interval ${range(interval)}`),
    measured < eligible && h("div.bounds", `${unmeasured}: possibly ${range(bounds)}`),
  );
}

/** A figure under its target is never rounded up to it: 359.6 s is 5:59 beside a target of 6:00. */
function formatValue(value, unit, target) {
  const steps = unit === "seconds" ? 1 : 1000;
  const isShort = value < target && Math.round(value * steps) >= target * steps - 1e-9;
  const rounded = (isShort ? Math.floor : Math.round)(value * steps);
  return unit === "seconds" ? clock(rounded) : `${rounded / 10}%`;
}
