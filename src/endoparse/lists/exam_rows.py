"""Reads a row of the list into a context and statements."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from endoparse.context import Context, Patient, check_new_dates
from endoparse.lists import spellings
from endoparse.lists.cells import (
    Cells,
    Sheet,
    parse_id,
    parse_number,
    parse_text,
    parse_whole_number,
)
from endoparse.lists.dates import DateReader
from endoparse.lists.lesion_rows import ListedLesions
from endoparse.lists.listed import ListedExam, ListedField
from endoparse.lists.table import slug
from endoparse.lists.times import TimeReader
from endoparse.timeline.clinical import Lesion, LesionKind, Preparation
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements, WhyNotReached
from endoparse.validation import explain

_SEGMENTS = ("right", "transverse", "left")
_MAX_POLYPS = 200
_THREE_SCORES = re.compile(
    r"(?:(\d) ?[(=:] ?)?([0-3]) ?[-+/,; ] ?([0-3]) ?[-+/,; ] ?([0-3])\)?(?: ?= ?(\d))?"
)
_NOT_REACHED = re.compile(r"(?:ca?ecum_)?(?:not_reached|incomplete|failed)(?:_(.+))?")
_UNCERTAIN = ("cannot_tell", "can_t_tell", "uncertain", "unsure")
_COLUMNS_BY_FIELD: dict[ListedField, tuple[str, ...]] = {
    "patient.id": ("patient",),
    "patient.authority": ("authority",),
    "patient.family_name": ("family_name",),
    "patient.given_name": ("given_name",),
    "patient.birth_date": ("birth_date",),
    "patient.sex": ("sex",),
    "age_years": ("age",),
    "order_id": ("order",),
    "endoscopist": ("endoscopist",),
    "unit": ("unit",),
    "performed_at": ("date",),
    "indication": ("indication",),
    "indication_category": ("category", "indication"),
    "intended_extent": ("procedure",),
    "cecum": ("cecum_at", "cecum_reached"),
    "same_exam": ("same_exam",),
    "altered_anatomy": ("altered_anatomy",),
    "had_intervention": ("intervention",),
    "preparation": ("preparation", *(f"preparation_{each}" for each in _SEGMENTS)),
    "notes": ("notes",),
}


class ExamRows:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        dated = ("date", "birth_date")
        self._dates = DateReader(
            cell for column in dated for cell in (sheet.heading(column), *sheet.column(column))
        )
        self._times = {
            column: TimeReader(sheet.heading(column), sheet.column(column))
            for column in ("from", "to", "cecum_at", "cecum_reached")
        }
        self._fields = [
            field for field, names in _COLUMNS_BY_FIELD.items() if any(n in sheet for n in names)
        ]

    def seconds(
        self, cells: Cells, column: str, video_seconds: Callable[[], float | None]
    ) -> float | None:
        return cells.read(column, partial(self._times[column].seconds, video_seconds=video_seconds))

    def read(
        self,
        cells: Cells,
        procedure: Procedure,
        listed: ListedLesions | None,
        video_seconds: Callable[[], float | None],
    ) -> ListedExam:
        """`listed` are the exam's rows in the lesions table, or None if there is no such table."""
        context = self.context(cells)
        count = cells.read("polyps", _parse_count)
        rows = listed or ListedLesions()
        lesions = _with_counted_polyps(cells, rows.lesions, count)
        is_counted = count is not None or bool(lesions)
        # A lesions table covers the list's colonoscopies, unless a count was left empty.
        is_covered = listed is not None and "polyps" not in self.sheet
        are_known = is_counted or is_covered
        had_intervention = cells.read("intervention", spellings.INTERVENTION.parse)
        fields: list[ListedField] = [*self._fields, "lesions"] if are_known else [*self._fields]
        # An EGD's biopsies are routine, and a table of polyps says nothing of them.
        if had_intervention is None and are_known and procedure is Procedure.COLONOSCOPY:
            had_intervention = any(each.is_taken for each in lesions)
            fields.append("had_intervention")
        stated = {
            **self._cecum(cells, video_seconds),
            "same_exam": cells.read("same_exam", spellings.YES_OR_NO.parse) or False,
            "altered_anatomy": cells.read("altered_anatomy", spellings.YES_OR_NO.parse),
            "preparation": _preparation(cells),
            "notes": cells.read("notes", lambda cell: Statements(notes=cell).notes),
        }
        with cells.blaming("intervention"):
            statements = Statements(**stated, lesions=lesions, had_intervention=had_intervention)
        return ListedExam(
            context=context,
            statements=statements,
            results=rows.results,
            fields=tuple(dict.fromkeys(fields)),
            has_lesion_ids=rows.has_ids,
            lists_all_lesions=is_counted,
        )

    def context(self, cells: Cells) -> Context:
        born = cells.read("birth_date", partial(self._dates.moment, is_birth=True))
        patient = Patient(
            id=cells.read("patient", parse_id),
            authority=cells.read("authority", parse_text),
            family_name=cells.read("family_name", parse_text, is_name=True),
            given_name=cells.read("given_name", parse_text, is_name=True),
            birth_date=born.date() if born else None,
            sex=cells.read("sex", spellings.SEX.parse),
        )
        indication = cells.read("indication", parse_text)
        category = cells.read("category", spellings.INDICATION.parse)
        _, extent = cells.read("procedure", spellings.PROCEDURE.parse) or (None, None)
        context = Context(
            patient=None if patient == Patient() else patient,
            age_years=cells.read("age", _parse_age_years),
            order_id=cells.read("order", parse_id),
            endoscopist=cells.read("endoscopist", parse_text, is_name=True),
            unit=cells.read("unit", parse_text),
            performed_at=cells.read("date", self._dates.moment),
            indication=indication,
            indication_category=category or spellings.INDICATION.find(indication or ""),
            intended_extent=extent,
        )
        try:
            check_new_dates(context)
        except ValidationError as error:
            first = error.errors()[0]
            column = "birth_date" if "birth_date" in first["loc"] else "date"
            raise cells.error(column, explain(first)) from error
        return context

    def _cecum(self, cells: Cells, video_seconds: Callable[[], float | None]) -> dict[str, Any]:
        def parse(column: str, cell: str) -> dict[str, Any]:
            answer = spellings.YES_OR_NO.find(cell)
            if answer is not None and (column == "cecum_reached" or not cell[0].isdecimal()):
                # A yes gives no time, and so is not a statement that a report can hold.
                return {} if answer else {"cecum_not_reached": WhyNotReached.OTHER}
            if found := _NOT_REACHED.fullmatch(slug(cell)):
                why = spellings.WHY_NOT_REACHED.find(found[1] or "")
                return {"cecum_not_reached": why or WhyNotReached.OTHER}
            if slug(cell) in _UNCERTAIN:
                return {"cecum_uncertain": True}
            return {"cecum_at_seconds": self._times[column].seconds(cell, video_seconds)}

        timed = cells.read("cecum_at", partial(parse, "cecum_at")) or {}
        reached = cells.read("cecum_reached", partial(parse, "cecum_reached"))
        if "cecum_at_seconds" in timed and "cecum_not_reached" in (reached or {}):
            raise cells.error("cecum_reached", "this cannot be no, as the row has a cecum time")
        return timed or reached or {}


def _parse_count(cell: str) -> int:
    return 0 if slug(cell) in ("none", "no") else parse_whole_number(cell, _MAX_POLYPS)


def _parse_age_years(cell: str) -> int | None:
    return Context(age_years=int(parse_number(cell, r"y|yo|yrs?|years?"))).age_years


def _with_counted_polyps(
    cells: Cells, lesions: tuple[Lesion, ...], count: int | None
) -> tuple[Lesion, ...]:
    """A polyp that is counted but has no row is a polyp whose histology is pending."""
    polyps = sum(each.kind is LesionKind.POLYP for each in lesions)
    if count == 0 and polyps:
        raise cells.error("polyps", "this cannot be 0, as the lesions table has a polyp")
    # The rows stand even if there are more of them. Some may have proved to be no polyp.
    if count is None:
        return lesions
    # A count of "lesions" may include the biopsies.
    counted = len(lesions) if "lesion" in cells.sheet.heading("polyps").lower() else polyps
    taken = {each.id for each in lesions}
    free = [name for n in range(1, count + len(lesions) + 1) if (name := str(n)) not in taken]
    return (*lesions, *(Lesion(id=name) for name in free[: max(0, count - counted)]))


def _preparation(cells: Cells) -> Preparation | None:
    scores = cells.read("preparation", _parse_preparation) or {}
    for segment in _SEGMENTS:
        column = f"preparation_{segment}"
        score = cells.read(column, partial(parse_whole_number, highest=3))
        if score is not None and scores.setdefault(segment, score) != score:
            raise cells.error(column, "the row also gives this segment another score")
    with cells.blaming("preparation"):
        return Preparation.model_validate(scores) if scores else None


def _parse_preparation(cell: str) -> dict[str, float]:
    """A total such as `8` or `8/9`, or the segments from right to left, such as `2+3+3`."""
    if slug(cell) in spellings.PREPARATION_WORDS:
        return {}
    if found := _THREE_SCORES.fullmatch(cell):
        total = found[1] or found[5]
        segments = dict(zip(_SEGMENTS, map(float, found.groups()[1:4]), strict=True))
        return segments | ({"total": float(total)} if total else {})
    with suppress(ValueError):
        return {"total": parse_number(cell, "/ ?9")}
    raise ValueError("write a Boston total such as 8, or the segments such as 2+3+3")
