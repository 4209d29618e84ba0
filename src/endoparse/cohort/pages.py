"""The summary page and the feedback pages. Each is printable, and loads nothing from elsewhere."""

import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.cohort.exams import Cohort, CohortExam, Positions
from endoparse.cohort.guidelines import DEFAULT_GUIDELINE, Guideline
from endoparse.cohort.indicators import compute_exam_values
from endoparse.cohort.names import may_be_same_person, names_by_id, spelling_id
from endoparse.cohort.outcomes import Outcomes
from endoparse.cohort.summary import QualityFilters, QualitySummary, summarize
from endoparse.cohort.table import Group, group_exams
from endoparse.cohort.view.key_measures import key_measures, measure_text
from endoparse.cohort.view.summary_view import build_feedback_view, build_summary_view
from endoparse.dates import now
from endoparse.timeline.labels import Procedure

_TEMPLATES = Environment(
    loader=PackageLoader("endoparse.cohort"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(measure_text=measure_text)


class _ListedCohort(NamedTuple):
    """The exams of one procedure type, for a page that lists them."""

    exams: list[CohortExam]
    cohort: Cohort
    groups: list[Group]
    summary: QualitySummary

    @property
    def measures(self) -> dict[str, str]:
        return key_measures(self.cohort.procedure)

    def exams_by_group(self) -> Iterator[tuple[str | None, CohortExam]]:
        for group in self.groups:
            yield from ((group.name, self.exams[position]) for position in group.positions)

    def exams_to_look_at(self) -> dict[str, list[dict[str, list[CohortExam]]]]:
        """The failed and unmeasured exams: by indicator, then for each line, then by why.

        As in the view, the first line is everyone.
        """
        found = {}
        lines = [np.arange(len(self.exams)), *(group.positions for group in self.groups)]
        for exam_values in compute_exam_values(self.cohort, self.summary.filters.guideline):
            outcomes = Outcomes(self.cohort, exam_values)
            found[exam_values.definition.name] = [self._by_why(outcomes, each) for each in lines]
        return found

    def _by_why(self, outcomes: Outcomes, positions: Positions) -> dict[str, list[CohortExam]]:
        found: dict[str, list[CohortExam]] = {}
        for position in outcomes.worst_first(positions).tolist():
            if why := outcomes.why(position, self.exams[position].facts):
                found.setdefault(why, []).append(self.exams[position])
        return found


def render_summary(summary: QualitySummary) -> str:
    """The page of a server's summary. It lists no exam, so it holds nothing about a patient."""
    parts = [(build_summary_view(summary), None)]
    return _render("summary.html", parts=parts, feedback_links={}, likely_matches=[], remarks=())


def render_feedback(summaries: Sequence[QualitySummary], endoscopist_id: str) -> str | None:
    """The summaries are grouped by endoscopist. None if this one has no exam in any of them."""
    own = [(each, line) for each in summaries for line in each.lines if line.id == endoscopist_id]
    if not own:
        return None
    views = [build_feedback_view(summary, line) for summary, line in own]
    return _render("feedback.html", name=own[0][1].name, views=views)


def render_summary_page(
    exams: Sequence[CohortExam],
    guideline: Guideline = DEFAULT_GUIDELINE,
    feedback_folder: str = "feedback",
    remarks: Sequence[str] = (),
) -> str:
    """The summary of these exams by endoscopist, with links to their reports.

    It also links to the files of `render_feedback_pages`, in `feedback_folder` beside the page.
    `remarks` are shown first, such as which exams are left out.
    """
    names = names_by_id(exam.endoscopist for exam in exams)
    pairs = combinations(sorted(names.values()), 2)
    return _render(
        "summary.html",
        parts=[(build_summary_view(each.summary), each) for each in _cohorts(exams, guideline)],
        feedback_links={k: f"{feedback_folder}/{_file_name(name)}" for k, name in names.items()},
        likely_matches=[pair for pair in pairs if may_be_same_person(*pair)],
        remarks=remarks,
    )


def render_feedback_pages(
    exams: Sequence[CohortExam], guideline: Guideline = DEFAULT_GUIDELINE
) -> dict[str, str]:
    """Each endoscopist's page, by a file name that is safe on any system."""
    summaries = [each.summary for each in _cohorts(exams, guideline)]
    return {
        _file_name(name): page
        for endoscopist_id, name in names_by_id(exam.endoscopist for exam in exams).items()
        if (page := render_feedback(summaries, endoscopist_id))
    }


def _cohorts(exams: Sequence[CohortExam], guideline: Guideline) -> Iterator[_ListedCohort]:
    names = names_by_id(exam.endoscopist for exam in exams)
    for procedure in Procedure:
        if of_type := [exam for exam in exams if exam.procedure == procedure]:
            cohort = Cohort(procedure, of_type)
            ids = (exam.endoscopist and spelling_id(exam.endoscopist) for exam in of_type)
            groups = group_exams(ids, names)
            filters = QualityFilters(procedure=procedure, guideline=guideline)
            summary = summarize(cohort, filters, "endoscopist", groups)
            yield _ListedCohort(of_type, cohort, groups, summary)


def _file_name(name: str) -> str:
    """The end of the name tells apart two people whose names differ only in punctuation."""
    words = "-".join(re.findall(r"[^\W_]+", name.casefold()))[:50]
    return f"{words}-{spelling_id(name)[:6]}.html".lstrip("-")


def _render(template: str, **values: object) -> str:
    made = f"Made on {now():%Y-%m-%d} by endoparse {version('endoparse')}."
    return _TEMPLATES.get_template(template).render(made=made, **values)
