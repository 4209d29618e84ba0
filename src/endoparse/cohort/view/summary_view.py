"""A summary in words and plots, for everyone or as one endoscopist's feedback."""

from dataclasses import dataclass

from endoparse.cohort.funnel import Funnel
from endoparse.cohort.guidelines import TARGETS
from endoparse.cohort.indicators import INDICATORS, IndicatorDefinition, Section
from endoparse.cohort.statistics import Indicator
from endoparse.cohort.summary import MonthValue, QualityLine, QualitySummary
from endoparse.cohort.view.figures import MIN_EXAMS, Figure, build_figure, limits_below
from endoparse.cohort.view.plots import (
    MIN_MONTH_EXAMS,
    Dot,
    Scale,
    draw_funnel,
    draw_sparkline,
    draw_trend,
)
from endoparse.cohort.view.wording import counted, filter_texts, value_text
from endoparse.export.view.stomach_map import Element

# The indicators that guidelines put first lead the page. The others follow in the API's order.
_LEADING = (
    *("adenoma_detection", "cecal_intubation", "withdrawal_seconds", "adequate_preparation"),
    *("serrated_lesion_detection", "polyp_detection", "cecal_photo_documentation"),
    "net_withdrawal_seconds",
)
_SITE_TABLES = {
    Section.SITE_MISSED: "How often each site was missed",
    Section.SITE_TIME: "Mean time at each site",
}
# With fewer colleagues than this, a reader of a feedback page could tell whose each dot is.
_MIN_UNNAMED_COLLEAGUES = 5
_HOW_TO_READ = (
    "Each figure covers the exams that could be measured. Its possible range shows how far the "
    "unmeasured exams could move it, and a verdict is open while they could change it. Targets "
    "apply to many exams, and are not a pass mark for one."
)
_HOW_TO_READ_PLOTS = (
    "In a funnel plot, chance alone keeps 95% of figures in the darker band and 99.8% in the "
    "lighter one. The bands lie around the target (dashed), or around everyone's value if there is "
    "no target. They do not allow for differences between patients. In a trend, a hollow dot has "
    f"fewer than {MIN_MONTH_EXAMS} exams."
)
_OVERVIEW_LEGEND = (
    "▼ marks a figure that is lower than chance explains: it is below its funnel plot's 95% limit. "
    f"“Few exams” means fewer than {MIN_EXAMS} measured."
)


@dataclass(frozen=True)
class LineView:
    title: str
    # What marks the line's dot in a funnel plot. Empty for a line that has no dot.
    mark: str
    exams: str
    # The filter that narrows the summary's exams to this line's.
    narrowing: dict[str, str]


@dataclass(frozen=True)
class IndicatorView:
    name: str
    title: str
    heading: str
    target: str | None
    notes: list[str]
    is_measured: bool
    # These two have an item for each line.
    figures: list[Figure]
    sparklines: list[Element | None]
    funnel: Element | None
    trend: Element | None


@dataclass(frozen=True)
class SiteTable:
    title: str
    is_measured: bool
    # A figure for each line, by the site's title.
    rows: dict[str, list[Figure]]


@dataclass(frozen=True)
class SummaryView:
    filters: dict[str, str]
    exams: int
    counts: str
    # The days of the first and the last exam, among everyone's.
    period: str | None
    how_to_read: str
    how_to_read_plots: str
    overview_legend: str
    group_heading: str
    # The first is everyone or, on a feedback page, the endoscopist.
    lines: list[LineView]
    indicators: list[IndicatorView]
    site_tables: list[SiteTable]


def build_summary_view(summary: QualitySummary) -> SummaryView:
    group_by = summary.group_by or "group"
    title = "Selected exams" if summary.filters.endoscopist else "Everyone"
    lines = [(summary.everyone, _line_view(summary.everyone, title))]
    for number, line in enumerate(summary.lines, 1):
        if line.id and line.name:
            lines.append((line, _line_view(line, line.name, str(number), **{group_by: line.id})))
        else:
            lines.append((line, _line_view(line, f"No {group_by} named", without=group_by)))
    left_out = {
        f"{summary.undated} with no date": summary.undated,
        counted(summary.duplicates, "duplicate"): summary.duplicates,
        f"{summary.excluded} excluded": summary.excluded,
    }
    listed = ", ".join(text for text, count in left_out.items() if count)
    return _Builder(summary, lines, []).build(f" Left out: {listed}." if listed else "")


def build_feedback_view(summary: QualitySummary, own: QualityLine) -> SummaryView:
    """One line beside everyone's. Nothing in the view names a colleague."""
    colleagues = [line for line in summary.lines if line.id and line.id != own.id]
    everyone = summary.everyone
    lines = [(own, _line_view(own, "You", "You")), (everyone, _line_view(everyone, "Everyone"))]
    return _Builder(summary, lines, colleagues).build()


def _line_view(line: QualityLine, title: str, mark: str = "", **narrowing: str) -> LineView:
    return LineView(title, mark, counted(line.exams, "exam"), narrowing)


@dataclass(frozen=True)
class _Builder:
    summary: QualitySummary
    lines: list[tuple[QualityLine, LineView]]
    unnamed: list[QualityLine]

    def build(self, left_out: str = "") -> SummaryView:
        summary, first = self.summary, self.lines[0][0]
        definitions = INDICATORS[summary.filters.procedure]
        leading = [definitions[name] for name in _LEADING if name in definitions]
        main = [each for each in definitions.values() if each.section is Section.MAIN]
        site_tables = [self._site_table(section) for section in _SITE_TABLES]
        return SummaryView(
            filters=filter_texts(summary.filters),
            exams=first.exams,
            counts=f"{counted(first.exams, 'exam')}, {first.signed or 'none'} signed.{left_out}",
            period=f"{summary.first_day} to {summary.last_day}" if summary.first_day else None,
            how_to_read=_HOW_TO_READ,
            how_to_read_plots=_HOW_TO_READ_PLOTS,
            overview_legend=_OVERVIEW_LEGEND,
            group_heading=(summary.group_by or "group").capitalize(),
            lines=[view for _, view in self.lines],
            indicators=[self._indicator(each) for each in dict.fromkeys([*leading, *main])],
            site_tables=[each for each in site_tables if each.rows],
        )

    def _indicator(self, definition: IndicatorDefinition) -> IndicatorView:
        name, summary = definition.name, self.summary
        everyone, months = _find_indicator(summary.everyone, name), summary.months
        funnel = Funnel.around(everyone)
        found = [_find_indicator(line, name) for line, _ in self.lines]
        trends = [_find_trend(line, name) for line, _ in self.lines]
        values = [month.value for trend in trends for month in trend]
        scale = Scale.covering(values, everyone) if values and len(months) > 1 else None
        behind = () if self.lines[0][0] is summary.everyone else _find_trend(summary.everyone, name)
        return IndicatorView(
            name=name,
            title=definition.title,
            heading=definition.heading,
            target=self._target_text(everyone),
            notes=[text for text in (definition.description, everyone.note) if text],
            is_measured=found[0].measured > 0,
            figures=[
                build_figure(each, funnel if view.mark else None)
                for each, (_, view) in zip(found, self.lines, strict=True)
            ],
            sparklines=[
                draw_sparkline(months, trend, everyone, scale) if scale and trend else None
                for trend in trends
            ],
            funnel=self._draw_funnel(funnel, found, everyone) if funnel else None,
            trend=draw_trend(months, trends[0], everyone, behind) if scale and trends[0] else None,
        )

    def _target_text(self, everyone: Indicator) -> str | None:
        if everyone.target is None:
            return None
        text = f"at least {value_text(everyone.target, everyone.unit)}"
        is_checked = TARGETS[self.summary.filters.guideline][everyone.name].is_checked
        return text if is_checked else f"{text} (unchecked)"

    def _draw_funnel(
        self, funnel: Funnel, found: list[Indicator], everyone: Indicator
    ) -> Element | None:
        dots = [
            Dot(
                each.measured,
                each.value,
                view.mark,
                f"{view.title}: {value_text(each.value, each.unit, each.target)}",
                ("plain", "doubt", "bad")[limits_below(each, funnel)],
            )
            for each, (_, view) in zip(found, self.lines, strict=True)
            if view.mark and each.value is not None
        ]
        others = [_find_indicator(line, everyone.name) for line in self.unnamed]
        # The dots are sorted, because their order in the markup would follow the names.
        unnamed = sorted(
            Dot(each.measured, each.value) for each in others if each.value is not None
        )
        shown = unnamed if len(unnamed) >= _MIN_UNNAMED_COLLEAGUES else []
        return draw_funnel(funnel, [*shown, *dots], everyone) if dots else None

    def _site_table(self, section: Section) -> SiteTable:
        rows = {
            each.heading: [build_figure(_find_indicator(line, name)) for line, _ in self.lines]
            for name, each in INDICATORS[self.summary.filters.procedure].items()
            if each.section is section
        }
        is_measured = any(figures[0].value for figures in rows.values())
        return SiteTable(_SITE_TABLES[section], is_measured, rows)


def _find_indicator(line: QualityLine, name: str) -> Indicator:
    return next(each for each in line.indicators if each.name == name)


def _find_trend(line: QualityLine, name: str) -> tuple[MonthValue, ...]:
    return next(each.months for each in line.trends if each.indicator == name)
