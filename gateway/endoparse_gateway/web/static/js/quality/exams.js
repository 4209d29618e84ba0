// The exams behind one figure: the failed ones first, then the unmeasured ones.

import { download, get } from "../api/http.js";
import { patientName } from "../procedure/context.js";
import { counted, humanized } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { withDateRange } from "../ui/forms.js";
import { Pager } from "../ui/pager.js";
import { badge, button, table } from "../ui/widgets.js";
import { summaryAddress } from "./address.js";
import { fullFigure } from "./figures.js";

const OUTCOMES = {
  failed: ["Lowers the figure", "bad"],
  unmeasured: ["Unmeasured", "doubt"],
  measured: ["Measured", "plain"],
};

export function showExams(root, params, signal) {
  const query = withDateRange(params);
  const [title, about] = [h("h1", "Exams"), h("div.slot")];
  let measureTitles = [];

  async function fetchPage(paging) {
    const page = await get("page/quality/exams", { query: { ...query, ...paging }, signal });
    measureTitles = page.measure_titles;
    fill(title, page.indicator?.title ?? "Exams");
    fill(about, particulars(page), page.figure && fullFigure(page.figure));
    return { rows: page.exams, token: page.next_page_token };
  }
  const draw = (exams) =>
    exams.length
      ? h(
          "div.matrix.exams",
          table(["Patient", "Performed", "Endoscopist", "Why", ...measureTitles], exams.map(cells)),
        )
      : h("p.empty", "No exam counts toward this figure.");

  const pager = new Pager(fetchPage, draw, { back: "Previous", on: "Next" });
  const actions = h(
    "div.actions",
    title,
    h("a", { href: summaryAddress() }, "Back to the summary"),
    button("Export exams", () => download("v1/quality/exams.csv", "exams.csv", { query })),
  );
  fill(root, h("div.quality-head", actions), about, pager.element);
  return pager.restart();
}

function particulars({ filters, total }) {
  const items = Object.entries({ ...filters, Listed: counted(total, "exam") });
  return h(
    "dl.particulars",
    items.map(([label, text]) => h("div", h("dt", label), h("dd", text))),
  );
}

function cells(exam) {
  const { procedure_id, age_years, indication_category, outcome, why, values } = exam;
  const twoLines = (first, second) => h("div", first, second && h("div.quiet", second));
  const details = [
    age_years !== null && `Age ${age_years}`,
    indication_category && humanized(indication_category),
  ];
  return [
    twoLines(
      h("a", { href: `#/procedures/${procedure_id}` }, patientName(exam)),
      details.filter(Boolean).join(" · "),
    ),
    twoLines(exam.performed_on ?? "Undated", exam.is_signed ? "Signed" : "Unreviewed"),
    twoLines(exam.endoscopist, exam.unit),
    outcome && twoLines(badge(...OUTCOMES[outcome]), why),
    ...values.map((text) => text ?? h("span.quiet", { title: "Unknown" }, "–")),
  ];
}
