"""A cohort's quality figures for each group of exams, as rows or as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import CohortExam, compute_indicators
from endoparse.cohort.statistics import Indicator, Range
from endoparse.record import Record
from endoparse.timeline.labels import Procedure


class Review(StrEnum):
    ALL = "all"
    SIGNED = "signed"
    UNREVIEWED = "unreviewed"


class Row(Record):
    # None for the exams that name no unit, or no endoscopist.
    group: str | None
    review: Review
    exams: int
    indicators: tuple[Indicator, ...]


def compute_rows(
    procedure: Procedure, groups: Mapping[str | None, Iterable[CohortExam]], guideline: Guideline
) -> tuple[Row, ...]:
    rows = []
    for group in sorted(groups, key=lambda name: (name is None, name)):
        group_exams = list(groups[group])
        for review in Review:
            is_signed = review is Review.SIGNED
            exams = [
                e for e in group_exams if review is Review.ALL or e.facts.is_signed == is_signed
            ]
            indicators = compute_indicators(procedure, exams, guideline)
            rows.append(Row(group=group, review=review, exams=len(exams), indicators=indicators))
    return tuple(rows)


def as_csv(rows: Sequence[Row]) -> bytes:
    """One line for each indicator of each row. The byte-order mark tells Excel that it is UTF-8."""
    file = io.StringIO()
    writer = csv.writer(file)
    counts = ("unit", "eligible", "measured", "numerator")
    ranges = ("interval_low", "interval_high", "lowest_possible", "highest_possible")
    writer.writerow(
        ("group", "review", "indicator", *counts, "value", *ranges, "target", "verdict", "note")
    )
    for row in rows:
        for each in row.indicators:
            numbers = (each.value, *_ends(each.interval), *_ends(each.bounds), each.target)
            writer.writerow(
                (
                    *(_as_text(row.group or ""), row.review, each.name),
                    *(getattr(each, name) for name in counts),
                    *(None if number is None else round(number, 4) for number in numbers),
                    each.verdict,
                    each.note,
                )
            )
    return file.getvalue().encode("utf-8-sig")


def _ends(span: Range | None) -> tuple[float | None, float | None]:
    return (span.low, span.high) if span else (None, None)


def _as_text(cell: str) -> str:
    """Put a quote before a formula, also after a semicolon, so that no spreadsheet runs it."""
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", cell)
