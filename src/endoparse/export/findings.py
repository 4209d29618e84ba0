"""The parts of a report that other systems receive as results. Suggestions are never sent."""

from typing import NamedTuple

from endoparse.export.document import Document
from endoparse.export.view.heading import build_heading
from endoparse.export.view.report_view import build_view
from endoparse.quality.definitions import Unit, measure_title, measure_unit
from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timeline.labels import UNINFORMATIVE, label_title
from endoparse.timeline.timeline import Basis, Segment


class Result(NamedTuple):
    code: str
    title: str
    measure: Measure
    unit: Unit | None
    # The label of the site or region that the result is about.
    site: str | None = None


def list_results(report: Report) -> list[Result]:
    """Every measure, event and site, measurable or not, so that a revision replaces them all."""
    measures = [
        Result(name, measure_title(name), measure, measure_unit(name))
        for name, measure in report.measures.items()
    ]
    events = [
        Result(
            f"{name}_at_seconds", f"{label_title(name)}, time on the video", measure, Unit.SECONDS
        )
        for name, measure in report.events.items()
    ]
    sites = [
        Result(f"{site}_seen", f"{label_title(site)} seen", measure, Unit.YES_NO, site)
        for site, measure in report.sites.items()
    ]
    return [*measures, *events, *sites]


def reported_segments(report: Report) -> list[Segment]:
    """Leaves out suggestions, and the many uninformative segments, which a measure sums up."""
    return [
        segment
        for segment in report.segments
        if segment.basis is not Basis.SUGGESTED and segment.label != UNINFORMATIVE
    ]


def summary_lines(document: Document) -> list[str]:
    """The report as plain text, because many systems show only text and keep the codes hidden."""
    view = build_view(document.report, heading=build_heading(document))
    model = document.report.model
    first = f"{view.title}, revision {document.revision}. {view.heading.status}."
    if view.heading.withdrawal_notice:
        return [first, view.heading.withdrawal_notice]
    return [
        first,
        *filter(None, [view.heading.remark]),
        *(line.text for line in view.warnings),
        *(f"{each.title}: {each.value_with_reason}" for each in view.headlines),
        *view.statements,
        *(view.findings.as_lines() if view.findings else []),
        f"Model {model.name}: {model.validation}",
        f"{model.terms_of_use} This report makes no diagnosis.",
        *(view.heading.histology.as_lines() if view.heading.histology else []),
    ]
