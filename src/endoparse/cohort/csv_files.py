"""Quality figures and exams as CSV. No spreadsheet runs a user's text in them as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from endoparse.cohort.exams import CohortExam
from endoparse.cohort.facts import STATED_VALUES
from endoparse.cohort.statistics import Indicator, Range
from endoparse.cohort.summary import QualityFilters
from endoparse.cohort.table import Row
from endoparse.dates import to_local
from endoparse.quality.definitions import PROCEDURE_MEASURES
from endoparse.timeline.labels import SITES, Procedure

_FORMULA_START = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')
_FIGURE_COLUMNS = (
    *("group", "review", "indicator", "unit", "eligible", "measured", "numerator", "value"),
    *("interval_low", "interval_high", "lowest_possible", "highest_possible"),
    *("target", "verdict", "note"),
)
_CONTEXT_COLUMNS = (
    *("procedure", "performed_on", "endoscopist", "unit"),
    *("age_years", "indication_category", "intended_extent"),
)
_STATED_COLUMNS = ("is_signed", "had_intervention", "cecum_not_reached")
_VALUE_COLUMNS = {
    Procedure.COLONOSCOPY: (*PROCEDURE_MEASURES[Procedure.COLONOSCOPY], *STATED_VALUES),
    Procedure.EGD: (*PROCEDURE_MEASURES[Procedure.EGD], *SITES),
}


def write_csv(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    """A column that a row lacks is blank. Yes and no are written `true` and `false`."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    return file.getvalue()


def exam_columns(procedure: Procedure) -> tuple[str, ...]:
    return (*_CONTEXT_COLUMNS, *_STATED_COLUMNS, *_VALUE_COLUMNS[procedure])


def exam_row(exam: CohortExam) -> dict[str, object]:
    """The exam's context, statements and measures, for `write_csv`. It names no patient."""
    return {
        **{name: getattr(exam, name) for name in _CONTEXT_COLUMNS},
        **{name: getattr(exam.facts, name) for name in _STATED_COLUMNS},
        **exam.facts.values,
    }


def filter_cells(filters: QualityFilters) -> dict[str, object]:
    """Cells for the end of every row, so that a row still states its filters when it is copied."""
    return {name if name == "guideline" else f"filter_{name}": value for name, value in filters}


def figures_csv(rows: Sequence[Row], filters: QualityFilters) -> str:
    """One line for each indicator of each row."""
    stated = filter_cells(filters)
    lines = (_figure_cells(row, each) | stated for row in rows for each in row.indicators)
    return write_csv(lines, (*_FIGURE_COLUMNS, *stated))


def _figure_cells(row: Row, each: Indicator) -> dict[str, object]:
    numbers = (each.value, *_ends(each.interval), *_ends(each.bounds), each.target)
    cells = (
        *(row.group, row.review, each.name, each.unit),
        *(each.eligible, each.measured, each.numerator),
        *(None if number is None else round(number, 4) for number in numbers),
        *(each.verdict, each.note),
    )
    return dict(zip(_FIGURE_COLUMNS, cells, strict=True))


def _ends(span: Range | None) -> tuple[float | None, float | None]:
    return (span.low, span.high) if span else (None, None)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return to_local(value).isoformat()
    # Put a quote before a formula, also after a semicolon, at which some spreadsheets split cells.
    return _FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value
