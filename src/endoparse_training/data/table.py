"""Gives training the rows of a table by their headings, and stops at the first doubtful row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endoparse.lists.table import TableError, TableFile, read_tables, slug
from endoparse_training.errors import TrainingError


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]
    # Maps each required column's first spelling to the heading that this file uses for it.
    headings: Mapping[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> str:
        """The cell's text, which is empty if the file lacks the column."""
        return self.cells.get(name, "")

    def error(self, problem: object) -> TrainingError:
        return TrainingError(f"{self.path}, line {self.line}: {problem}")


class MissingColumnsError(TrainingError):
    """The file has no heading row with the required columns."""


def read_table(path: Path, *required: Sequence[str]) -> list[Row]:
    """The rows below the first line that has one spelling of each `required` column.

    Cells are keyed by the `slug` of their heading, and required cells also by their column's first
    spelling. If the file has that first spelling, its other spellings are ordinary columns.
    """

    def is_heading(cells: Sequence[str]) -> bool:
        return all(set(spellings) & set(map(slug, cells)) for spellings in required)

    try:
        tables = read_tables(TableFile.from_path(path, str(path)), is_heading)
    except TableError as error:
        raise TrainingError(error) from error
    if not tables:
        wanted = ", ".join(spellings[0] for spellings in required)
        raise MissingColumnsError(f"{path} has no heading row with the columns {wanted}")
    headings = [slug(each) for each in tables[0].headings]
    aliases = {spellings[0]: _find_heading(path, headings, spellings) for spellings in required}
    rows = []
    for number, values, problem in tables[0].rows:
        cells = dict(zip(headings, values, strict=False))
        row = Row(path, number, cells | {k: cells.get(v, "") for k, v in aliases.items()}, aliases)
        if problem:
            raise row.error(problem)
        rows.append(row)
    return rows


def patient_column(row: Row) -> str:
    names = ("patient", "patient_id", "patientid", "patient_number", "mrn")
    return next((name for name in names if name in row.cells), "patient")


def _find_heading(path: Path, headings: list[str], spellings: Sequence[str]) -> str:
    accepted = spellings[:1] if spellings[0] in headings else spellings
    found = [heading for heading in headings if heading in accepted]
    if len(found) != 1:
        raise TrainingError(f"{path} needs just one column for {spellings[0]}, not {found}")
    return found[0]
