// The measures, as the unsaved edits would leave them.

import { h } from "../dom.js";
import { stomachMap } from "../stomach.js";
import { card, table } from "../widgets.js";
import { headlines, measureNote, measureText, measureTitle } from "../wording.js";

export function headlineMeasures(report) {
  const tile = (name) => {
    const measure = report.measures[name];
    return h(
      measure.reason ? "div.withheld" : "div",
      { "data-measure": name },
      h("dt", measureTitle(name)),
      h("dd.value", measureText(name, measure)),
      h("dd.quiet", measureNote(name, measure)),
    );
  };
  return h("dl.headlines", headlines(report).map(tile));
}

export function allMeasures({ measures }) {
  const row = ([name, measure]) => [
    measureTitle(name),
    h(measure.reason ? "span.withheld" : "b", measureText(name, measure)),
    h("span.quiet", measureNote(name, measure)),
  ];
  const all = table(["Measure", "Value", "Note"], Object.entries(measures).map(row));
  all.className = "compact";
  return card("All measures", all);
}

export function sites(report) {
  function statusOf(site) {
    const { value, reason } = report.sites[site];
    if (value !== null) return value ? "seen" : "missed";
    return reason === "not_assessed_by_model" ? "unassessed" : "unknown";
  }
  return report.procedure === "egd" && card("Sites", stomachMap(statusOf));
}
