"""Reads the lesions table, which has a row for each polyp or biopsy."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from endoparse.lists import spellings
from endoparse.lists.cells import Cells, Sheet, parse_id, parse_number, parse_text
from endoparse.lists.listed import LesionResult, ListedExam
from endoparse.lists.table import slug
from endoparse.lists.times import TimeReader
from endoparse.timeline.clinical import Lesion, LesionKind, Removal
from endoparse.timeline.timeline import Statements


class ListedLesions(NamedTuple):
    lesions: tuple[Lesion, ...] = ()
    results: tuple[LesionResult, ...] = ()
    has_ids: bool = False

    def alone(self) -> ListedExam:
        """The exam, if there is no list. Such a table may hold only this week's results."""
        return ListedExam(
            statements=Statements(lesions=self.lesions),
            results=self.results,
            fields=("lesions",),
            has_lesion_ids=self.has_ids,
        )


class LesionRows:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._times = TimeReader(sheet.heading("at"), sheet.column("at"))
        self._is_in_cm = "cm" in slug(sheet.heading("size")).split("_")

    def at_seconds(self, cells: Cells, video_seconds: Callable[[], float | None]) -> float | None:
        return cells.read("at", partial(self._times.seconds, video_seconds=video_seconds))

    def read(
        self, rows: Sequence[Cells], video_seconds: Callable[[], float | None]
    ) -> ListedLesions:
        """The lesions of one exam."""
        ids = [cells.read("id", parse_id) for cells in rows]
        lesions, results = [], []
        for number, (cells, own_id) in enumerate(zip(rows, ids, strict=True), 1):
            if own_id and own_id in ids[: number - 1]:
                raise cells.error("id", "an earlier lesion of this video has the same id")
            lesion_id = own_id if own_id and all(ids) else str(number)
            lesions.append(self._lesion(cells, lesion_id, video_seconds))
            results.append(_result(cells, lesions[-1]))
        return ListedLesions(tuple(lesions), tuple(filter(None, results)), bool(ids) and all(ids))

    def _lesion(
        self, cells: Cells, lesion_id: str, video_seconds: Callable[[], float | None]
    ) -> Lesion:
        size_mm = cells.read("size", self._parse_size_mm)
        with cells.blaming("removal"):
            return Lesion(
                id=lesion_id,
                kind=cells.read("kind", spellings.LESION_KIND.parse) or LesionKind.POLYP,
                at_seconds=self.at_seconds(cells, video_seconds),
                site=cells.read("site", lambda cell: parse_text(cell.replace("_", " "))),
                size_mm=size_mm,
                removal=cells.read("removal", spellings.REMOVAL.parse),
            )

    def _parse_size_mm(self, cell: str) -> float | None:
        unit = re.search("[cm]m$", cell.lower())
        is_in_cm = unit[0] == "cm" if unit else self._is_in_cm
        size_mm = round(parse_number(cell, "[cm]m") * (10 if is_in_cm else 1), 2)
        return Lesion(id="size", size_mm=size_mm).size_mm


def _result(cells: Cells, lesion: Lesion) -> LesionResult | None:
    column = "histology" if "histology" in cells.sheet else "histology_text"
    if slug(cells.raw(column)) in spellings.PENDING:
        return None
    if not (histology := cells.read(column, spellings.HISTOLOGY.parse)):
        return None
    if lesion.removal is Removal.LEFT_IN_PLACE:
        raise cells.error(column, "a polyp that was left in place has no histology")
    text = cells.read("histology_text", parse_text) or cells.read(column, parse_text)
    is_repeat = slug(text or "") == histology
    return LesionResult(lesion_id=lesion.id, histology=histology, text=None if is_repeat else text)
