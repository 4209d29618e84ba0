// One figure: in full, or short enough for a table of many.

import { h } from "../ui/dom.js";
import { badge } from "../ui/widgets.js";

/** `href` leads to the exams behind the figure. */
export function fullFigure(figure, href) {
  const { eligible, value, verdict, tone, count, interval, bounds, chance } = figure;
  if (!eligible) return h("span.quiet", "No eligible exam");
  const text = value === null ? h("span.withheld", "Not measurable") : h("b", value);
  return h(
    "div.figure",
    h("div.badges", href ? h("a", { href }, text) : text, verdict && badge(verdict, tone)),
    count && h("div.quiet", [count, interval].filter(Boolean).join(" · ")),
    bounds && h("div.bounds", bounds),
    chance && h(figure.is_low_outlier ? "div.outlier" : "div.quiet", chance),
  );
}

export function shortFigure(figure, href) {
  const { eligible, value, verdict, tone, count, unmeasured, has_few_exams } = figure;
  if (!eligible) return h("span.quiet", "No exam");
  if (value === null) return h("a.short", { href }, h("span.withheld", "Unknown"));
  return h(
    verdict && !has_few_exams ? `a.short.${tone}` : "a.short",
    { href, title: [count, figure.bounds, figure.chance].filter(Boolean).join("\n") },
    h("b", value, figure.is_low_outlier && " ▼"),
    verdict && h("span.verdict", verdict),
    verdict && has_few_exams && h("span.quiet", "Few exams"),
    unmeasured > 0 && h("span.quiet", `${unmeasured} unknown`),
  );
}
