// The summary: a line for each endoscopist or unit, with a funnel plot and trends for each indicator.

import { download, get } from "../api/http.js";
import { canForAll } from "../api/session.js";
import { counted } from "../text/format.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dateFields, filters, select, withDateRange } from "../ui/forms.js";
import { Results } from "../ui/results.js";
import { createSvg } from "../ui/svg.js";
import { button, card, notice, table } from "../ui/widgets.js";
import { filtersFrom, keepFilters, qualityAddress } from "./address.js";
import { fullFigure, shortFigure } from "./figures.js";

const GROUPINGS = { endoscopist: "Endoscopist", unit: "Unit", nothing: "Nothing" };

export async function showSummary(root, params, signal) {
  const [choices, roster] = await Promise.all([
    get("page/quality/choices", { signal }),
    get("v1/endoscopists", { signal }),
  ]);
  const state = { values: withCurrentPerson(filtersFrom(params), roster) };
  const results = new Results("div.quality");
  const form = filterForm(state, load, choices, roster);

  function load() {
    const { values } = state;
    keepFilters(values);
    return results.show(async () => {
      const query = summaryQuery(values);
      const { units, view } = await get("page/quality/summary", { query, signal });
      offerUnits(form.elements.unit, units);
      return drawSummary(view, values);
    });
  }

  const save = (text, path, name, getQuery) =>
    button(text, () => download(`v1/${path}`, name, { query: getQuery(state.values) }));
  const actions = h(
    "div.actions",
    h("h1", "Quality"),
    h("a", { href: qualityAddress({ part: "roster" }) }, "Endoscopists"),
    save("Export CSV", "quality.csv", "quality.csv", summaryQuery),
    save("Export exams", "quality/exams.csv", "exams.csv", cohortQuery),
    save("Printable summary", "quality/summary.html", "quality.html", summaryQuery),
  );
  fill(root, h("div.quality-head", actions), matchNotice(roster), form, results.element);
  return load();
}

const withoutGrouping = ({ group_by, ...rest }) => rest;

const cohortQuery = (values) => withDateRange(withoutGrouping(values));

const summaryQuery = (values) =>
  values.group_by === "nothing" ? cohortQuery(values) : withDateRange(values);

/** A bookmark may name a spelling that has since been merged into another person. */
function withCurrentPerson(values, { endoscopists }) {
  const isWanted = ({ id }) => id === values.endoscopist;
  const person = endoscopists.find(({ spellings }) => spellings.some(isWanted));
  return person ? { ...values, endoscopist: person.id } : values;
}

function filterForm(state, onChange, choices, { endoscopists }) {
  const { unit, endoscopist } = state.values;
  const people = Object.fromEntries(endoscopists.map(({ id, name }) => [id, name]));
  if (endoscopist) people[endoscopist] ??= "Not in the roster";
  const { all, ...reviews } = choices.reviews;
  return filters(
    state,
    onChange,
    select("Procedure", "procedure", wording.procedures),
    select("Guideline", "guideline", choices.guidelines),
    select("Group by", "group_by", GROUPINGS),
    select("Unit", "unit", { "": "Any", ...(unit && { [unit]: unit }) }),
    select("Endoscopist", "endoscopist", { "": "Any", ...people }),
    select("Indication", "indication_category", { "": "Any", ...choices.indications }),
    select("Review", "review", { "": all, ...reviews }),
    dateFields(),
  );
}

function offerUnits(field, units) {
  const chosen = field.value;
  const names = [...new Set(["", ...units, chosen])];
  field.replaceChildren(...names.map((value) => h("option", { value }, value || "Any")));
  field.value = chosen;
}

function matchNotice({ likely_matches }) {
  if (!likely_matches.length) return null;
  const pairs = counted(likely_matches.length, "pair");
  const link = h("a", { href: qualityAddress({ part: "roster" }) }, "Check the names");
  return notice("doubt", h("p", `${pairs} of names may be one endoscopist, split over two lines.`), link);
}

function drawSummary(view, values) {
  const counts = h("p.counts", h("b", view.counts), view.period && ` From ${view.period}.`);
  if (!view.exams) return counts;
  const examsAddress = (figure, index) =>
    qualityAddress({
      part: "exams",
      ...withoutGrouping(values),
      ...view.lines[index].narrowing,
      indicator: figure.indicator,
    });
  const short = (figure, index) => shortFigure(figure, examsAddress(figure, index));
  const full = (figure, index) => fullFigure(figure, examsAddress(figure, index));
  return [
    counts,
    h("p.quiet", view.how_to_read, " Choose a figure to see the exams behind it."),
    overview(view, values, short),
    view.site_tables.map((sites) => siteTable(view, sites, short)),
    h("p.quiet", view.how_to_read_plots),
    view.indicators.map((indicator) => indicatorCard(view, indicator, full)),
  ];
}

function overview({ lines, indicators, group_heading, overview_legend }, values, short) {
  const heading = ({ heading, target }) => h("div", h("b", heading), h("div", target ?? "no target"));
  const row = (line, index) => [
    h("div", line.title, h("div.quiet", line.exams), feedbackButton(line, values)),
    ...indicators.map(({ figures }) => short(figures[index], index)),
  ];
  const element = table([group_heading, ...indicators.map((each) => each.heading)], lines.map(row));
  // `table` takes plain headings, which a narrow screen repeats beside each cell.
  const [, ...headings] = element.tHead.rows[0].cells;
  headings.forEach((cell, index) => fill(cell, heading(indicators[index])));
  return card("Overview", h("div.matrix", element), h("p.quiet", overview_legend));
}

function feedbackButton({ title, narrowing: { endoscopist } }, values) {
  // The page compares the endoscopist with their colleagues.
  if (!endoscopist || !canForAll("read")) return null;
  const query = { ...cohortQuery(values), endoscopist };
  const save = () => download("v1/quality/feedback.html", `Feedback, ${title}.html`, { query });
  return button("Feedback page", save, { "aria-label": `Feedback page for ${title}` });
}

function siteTable({ lines }, { title, is_measured, rows }, short) {
  if (!is_measured) return card(title, h("p.quiet", "No site was measurable in these exams."));
  const cells = Object.entries(rows).map(([site, figures]) => [site, ...figures.map(short)]);
  return card(title, h("div.matrix.sites", table(["Site", ...lines.map((l) => l.title)], cells)));
}

function indicatorCard({ lines, group_heading }, indicator, full) {
  const { title, target, notes, funnel, trend, figures, sparklines, is_measured } = indicator;
  const plot = (caption, tree) => tree && h("figure", h("figcaption.quiet", caption), createSvg(tree));
  const row = (line, index) => [
    [funnel && h("span.mark.quiet", line.mark), line.title],
    full(figures[index], index),
    sparklines[index] && createSvg(sparklines[index]),
  ];
  // With nothing measured, every line would say the same.
  const shown = is_measured ? lines : lines.slice(0, 1);
  return card(
    title,
    h("p.quiet", [target ? `Target: ${target}.` : "No target.", ...notes].join(" ")),
    h(
      "div.indicator",
      table([group_heading, "Figure", "By month"], shown.map(row)),
      h("div.plots", plot("Funnel plot", funnel), plot(`${lines[0].title} by month`, trend)),
    ),
  );
}
