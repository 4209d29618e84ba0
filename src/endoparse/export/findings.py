"""What of a report goes to other systems as results. Nothing that is merely suggested does."""

from typing import NamedTuple

from endoparse.export import wording
from endoparse.export.document import Document
from endoparse.export.heading import build_heading
from endoparse.export.warnings import warnings
from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timeline.labels import UNINFORMATIVE, label_title
from endoparse.timeline.timeline import Basis, Reason, Segment


class Result(NamedTuple):
    code: str
    title: str
    measure: Measure
    is_seconds: bool
    # The label of the place that it is about.
    site: str | None = None


def list_results(report: Report) -> list[Result]:
    """Every measure, event and site, measurable or not, so that a revision replaces them all."""
    measures = [
        Result(name, wording.measure_title(name), measure, name.endswith("_seconds"))
        for name, measure in report.measures.items()
    ]
    events = [
        Result(f"{name}_at_seconds", f"{label_title(name)}, time on the video", measure, True)
        for name, measure in report.events.items()
    ]
    sites = [
        Result(f"{site}_seen", f"{label_title(site)} seen", measure, False, site)
        for site, measure in report.sites.items()
    ]
    return [*measures, *events, *sites]


def reported_segments(report: Report) -> list[Segment]:
    """Blurred stretches are left out too: there are hundreds, and a measure sums them up."""
    return [
        segment
        for segment in report.segments
        if segment.basis is not Basis.SUGGESTED and segment.label != UNINFORMATIVE
    ]


def report_title(report: Report) -> str:
    return f"{wording.PROCEDURE_TITLES[report.procedure]} quality report"


def software_title(report: Report) -> str:
    model = report.model
    return f"endoparse {report.software_version}, model {model.name} {model.digest[:12]}"


def reason_text(reason: Reason) -> str:
    return f"Not measurable: {wording.REASONS[reason]}"


def value_text(name: str, measure: Measure) -> str:
    return reason_text(measure.reason) if measure.reason else wording.measure_text(name, measure)


def summary_lines(document: Document) -> list[str]:
    """For the many systems that show a report's text and file its codes out of sight."""
    report, heading = document.report, build_heading(document)
    lines = [f"{report_title(report)}, revision {document.revision}. {heading.status}."]
    if heading.withdrawal:
        return [*lines, heading.withdrawal]
    lines += filter(None, [heading.remark])
    lines += warnings(report, names_flags=False)
    if not report.problem:
        lines += [
            f"{wording.measure_title(name)}: {value_text(name, report.measures[name])}"
            for name in wording.headlines(report)
        ]
    return [
        *lines,
        *wording.stated_lines(report),
        f"Model {report.model.name}: {report.model.validation}",
        f"{report.model.terms_of_use} This report makes no diagnosis.",
    ]
