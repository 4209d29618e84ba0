"""The whole view of one report."""

from pydantic import computed_field

from endoparse.export.view import measures, pictures, warnings, wording
from endoparse.export.view.advice import Advice
from endoparse.export.view.findings import FindingsView, build_findings
from endoparse.export.view.heading import Heading
from endoparse.export.view.measures import MeasureView, SiteView
from endoparse.export.view.pictures import Figure
from endoparse.export.view.timeline import TimelineView, build_timeline
from endoparse.export.view.warnings import Line, SameExamQuestion
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds


class Notes(Record):
    """The sentences that are the same in every report."""

    candidates: str = (
        "These are only suggestions, and no measure uses them. The right moment may "
        "not be among them."
    )
    sites: str = (
        "Sites overlap, so their times do not add up to the procedure time. Sites that this model "
        "cannot assess are not listed."
    )
    measures: str = (
        "Guideline targets are rates and means over many procedures. None is a pass mark for one."
    )
    storyboard: str = (
        "Pictures from the whole exam, in order of time. Those marked as photos were taken by the "
        "endoscopist."
    )
    no_picture: str = "No frame here is safe to show"


class ReportView(Record):
    """A part that is empty or None is left out of the layout."""

    title: str
    subtitle: str
    heading: Heading
    model_title: str
    model_validation: str
    problem_warnings: list[Line]
    unseen_warnings: list[Line]
    same_exam_warnings: list[Line]
    # The web page asks this, with buttons, in place of the problem and same-exam warnings.
    same_exam_question: SameExamQuestion | None
    headlines: list[MeasureView]
    cecum_advice: str | None
    statements: list[str]
    findings: FindingsView | None
    sites: list[SiteView]
    timeline: TimelineView
    candidates: list[Figure]
    key_frames: list[Figure]
    storyboard: list[Figure]
    measures: list[MeasureView]
    terms: str
    software: str
    notes: Notes = Notes()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[Line]:
        return [*self.problem_warnings, *self.unseen_warnings, *self.same_exam_warnings]


def build_view(
    report: Report, source: str = "", heading: Heading | None = None, advice: Advice | None = None
) -> ReportView:
    """`source` names the recording. Without a `heading`, the view names no patient."""
    advice, is_measured = advice or Advice(), report.problem is None
    start = f", from {format_seconds(report.start_seconds)}" if report.start_seconds else ""
    length = f"{format_seconds(report.duration_seconds)} of video{start}"
    question = warnings.same_exam_question(report)
    return ReportView(
        title=wording.report_title(report),
        subtitle=f"{source} · {length}" if source else length,
        heading=heading or Heading(status=wording.STATUSES[report.status]),
        model_title=f"Model: {report.model.name}.",
        model_validation=report.model.validation,
        problem_warnings=warnings.problem_lines(report, advice),
        unseen_warnings=list(warnings.unseen_lines(report)),
        same_exam_warnings=warnings.same_exam_lines(report, question, advice),
        same_exam_question=question,
        headlines=measures.build_headlines(report, report.measures) if is_measured else [],
        cecum_advice=pictures.cecum_advice(report, advice),
        statements=wording.stated_lines(report),
        findings=build_findings(report),
        sites=measures.build_sites(report) if is_measured else [],
        timeline=build_timeline(report),
        candidates=pictures.build_candidate_figures(report, advice),
        key_frames=pictures.build_key_figures(report),
        storyboard=pictures.build_storyboard(report),
        measures=measures.build_measure_table(report) if is_measured else [],
        terms=f"{report.model.terms_of_use} This report makes no diagnosis, and a landmark seen on "
        "video is not photodocumentation.",
        software=wording.software_title(report),
    )
