"""Reads CSV files, tolerating the ways in which spreadsheets and people save them."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endoparse_training.data.names import slug
from endoparse_training.errors import TrainingError

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20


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
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TrainingError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise TrainingError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    lines = io.StringIO(text).readlines()
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for delimiter in _DELIMITERS:
            headings = [slug(cell) for cell in line.split(delimiter)]
            if all(set(spellings) & set(headings) for spellings in required):
                return _rows(path, lines, index, delimiter, required)
    wanted = ", ".join(spellings[0] for spellings in required)
    raise MissingColumnsError(f"{path} has no heading row with the columns {wanted}")


def patient_column(row: Row) -> str:
    names = ("patient", "patient_id", "patientid", "patient_number", "mrn")
    return next((name for name in names if name in row.cells), "patient")


def _rows(
    path: Path, lines: list[str], skipped: int, delimiter: str, required: Sequence[Sequence[str]]
) -> list[Row]:
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    try:
        (_, titles), *records = [(skipped + reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise TrainingError(f"{path}, line {skipped + reader.line_num}: {error}") from error
    headings, aliases = [slug(title) for title in titles], {}
    for spellings in required:
        accepted = spellings[:1] if spellings[0] in headings else spellings
        found = [heading for heading in headings if heading in accepted]
        if len(found) != 1:
            raise TrainingError(f"{path} needs just one column for {spellings[0]}, not {found}")
        aliases[spellings[0]] = found[0]
    rows = []
    for line, record in records:
        values = [cell.strip() for cell in record]
        if not any(values) or record == titles:
            continue
        cells = dict(zip(headings, values, strict=False))
        row = Row(path, line, cells | {k: cells.get(v, "") for k, v in aliases.items()}, aliases)
        if any(values[len(headings) :]):
            raise row.error(f"more cells than headings; quote any cell that holds {delimiter!r}")
        rows.append(row)
    return rows
