"""What a list says of each exam, once its rows have been matched to videos."""

import math
from typing import Annotated, Literal

from pydantic import Field

from endoparse.context import Context, Text
from endoparse.histology import Histology
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements

# What a list can state. `cecum` is its time, or that it was not reached, or that it is uncertain.
ListedField = Literal[
    "patient.id",
    "patient.authority",
    "patient.family_name",
    "patient.given_name",
    "patient.birth_date",
    "patient.sex",
    "age_years",
    "order_id",
    "endoscopist",
    "unit",
    "performed_at",
    "indication",
    "indication_category",
    "intended_extent",
    "cecum",
    "same_exam",
    "altered_anatomy",
    "had_intervention",
    "preparation",
    "notes",
    "lesions",
]


class LesionResult(Record):
    lesion_id: Text
    histology: Histology
    # The pathologist's own words.
    text: Text | None = None


class ListedExam(Record):
    context: Context = Context()
    statements: Statements = Statements()
    results: tuple[LesionResult, ...] = ()
    # What the row speaks of. An empty value among these is a cell that was left empty.
    fields: tuple[ListedField, ...] = ()
    # Whether the lesions' ids are the table's own. Otherwise they only count the rows.
    has_lesion_ids: bool = False
    # Whether the list has a count or rows for this exam's lesions, so that it had no others.
    lists_all_lesions: bool = False


class ListEntry(Record):
    """One exam: a row of the list, or a recording if there is no list."""

    # Such as "exams.csv, row 4".
    place: str | None = None
    # As the row writes it, or else the path of the first part.
    video: Annotated[str, Field(max_length=4096)]
    # The paths of the recording's files within the folder, in order. Empty if none was found.
    parts: tuple[str, ...] = ()
    procedure: Procedure
    from_seconds: float | None = None
    to_seconds: float | None = None
    exam: ListedExam = ListedExam()
    # Why the row cannot be used.
    problem: str | None = None

    @property
    def span(self) -> Span:
        end_seconds = math.inf if self.to_seconds is None else self.to_seconds
        return Span(self.from_seconds or 0, end_seconds)


class MatchedList(Record):
    entries: tuple[ListEntry, ...]
    # The files that no row names.
    unlisted_videos: tuple[str, ...] = ()
    # Rows of the lesions table that belong to no entry.
    problems: tuple[str, ...] = ()
    # How the list was understood, such as which columns were not read.
    notes: tuple[str, ...] = ()
    # The entries come from a lesions table, as there is no table of exams.
    has_only_lesions: bool = False
