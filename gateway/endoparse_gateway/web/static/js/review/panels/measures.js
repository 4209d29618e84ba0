// Lays out the measures and sites of a report's view.

import { h } from "../../ui/dom.js";
import { stomachMap } from "../../ui/stomach-map.js";
import { card, table } from "../../ui/widgets.js";

export function headlineMeasures({ headlines }) {
  const tile = ({ name, title, is_measured, value, note, beneath }) =>
    h(
      beneath?.length ? "div.lead" : is_measured ? "div" : "div.withheld",
      { "data-measure": name },
      h("dt", title),
      h("dd.value", value),
      h("dd.quiet", note),
      beneath?.map((other) =>
        h("dd.beneath", { title: other.note }, h("span", other.title), h("span", other.value)),
      ),
    );
  return headlines.length > 0 && h("dl.headlines", headlines.map(tile));
}

export function allMeasures({ measures, notes }) {
  const row = ({ title, is_measured, value, note }) => [
    title,
    h(is_measured ? "b" : "span.withheld", value),
    h("span.quiet", note),
  ];
  const all = table(["Measure", "Value", "Note"], measures.map(row));
  all.className = "compact";
  return measures.length > 0 && card("All measures", all, h("p.quiet", notes.measures));
}

export function siteMeasures({ sites, notes }) {
  if (!sites.length) return null;
  const statuses = new Map(sites.map(({ name, status }) => [name, status]));
  const rows = sites
    .filter(({ status }) => status !== "unassessed")
    .map(({ title, detail }) => [title, detail]);
  const times = table(["Site", "Time there"], rows);
  times.className = "compact";
  return card(
    "Sites",
    stomachMap((site) => statuses.get(site)),
    h("details", h("summary", "Time at each site"), times, h("p.quiet", notes.sites)),
  );
}
