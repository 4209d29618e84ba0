"""Reads tables from CSV and XLSX files, in the ways that spreadsheets and people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20
_ZIP_SIGNATURE, _OLD_OFFICE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# Given a row's cells, says whether they are the headings of the wanted table.
IsHeading: TypeAlias = Callable[[Sequence[str]], bool]


class TableError(ValueError):
    """A file cannot be read as a table. The message names the file and the remedy."""


class TableFile(NamedTuple):
    # What messages call the file.
    name: str
    content: bytes

    @classmethod
    def from_path(cls, path: Path, name: str | None = None) -> Self:
        try:
            return cls(name or path.name, path.read_bytes())
        except OSError as error:
            raise TableError(f"{path} cannot be read: {error.strerror}") from error


class Row(NamedTuple):
    # As a spreadsheet numbers the row. A cell with a line break does not add to it.
    number: int
    # Without the spaces around them. A row may have fewer cells than there are headings.
    cells: Sequence[str]
    # Set if the cells cannot be told apart, so that none of them can be trusted.
    problem: str | None = None

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    # The file's name, and the sheet's if the file has several.
    name: str
    headings: Sequence[str]
    # Without empty rows and repeats of the headings.
    rows: Sequence[Row]


def slug(text: str) -> str:
    """The text in lower case, with one underscore for each run of spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).casefold()).strip("_")


def read_tables(file: TableFile, is_heading: IsHeading) -> list[Table]:
    """The table of each sheet that has a heading row. Titles above that row are skipped."""
    if file.content.startswith(_OLD_OFFICE_SIGNATURE):
        raise TableError(
            f"{file.name} is an old .xls file, or has a password; save it as .xlsx without one"
        )
    if not file.content.startswith(_ZIP_SIGNATURE):
        return _read_csv(file, is_heading)
    # Importing openpyxl takes a fifth of a second, which most commands need not spend.
    from endoparse.lists.workbook import read_sheets

    try:
        sheets = read_sheets(file.content)
    except ValueError as error:
        raise TableError(f"{file.name} {error}") from error
    found = [
        _find_table(
            f"{file.name}, sheet {title}" if len(sheets) > 1 else file.name, rows, is_heading
        )
        for title, rows in sheets.items()
    ]
    return [table for table in found if table]


def _find_table(name: str, cells: Sequence[Sequence[str]], is_heading: IsHeading) -> Table | None:
    rows = [Row(number, each) for number, each in enumerate(cells, 1) if any(each)]
    candidates = [row for row in rows[:_MAX_TITLE_ROWS] if is_heading(row.cells)]
    if not candidates:
        return None
    # A title such as "Videos" also passes for a heading row, but has only one cell.
    heading = next((row for row in candidates if _count_filled(row.cells) > 1), candidates[0])
    below = [row for row in rows if row.number > heading.number and row.cells != heading.cells]
    return Table(name, heading.cells, below)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _read_csv(file: TableFile, is_heading: IsHeading) -> list[Table]:
    try:
        text = file.content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TableError(
            f'{file.name} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx'
        ) from error

    def count_headings(delimiter: str) -> int:
        lines = islice(io.StringIO(text, newline=None), 5 * _MAX_TITLE_ROWS)
        split = ([cell.strip(' "\n') for cell in line.split(delimiter)] for line in lines)
        return max((_count_filled(cells) for cells in split if is_heading(cells)), default=0)

    delimiter = max(_DELIMITERS, key=count_headings)
    if not count_headings(delimiter):
        return []
    table = _find_table(file.name, list(_split(file.name, text, delimiter)), is_heading)
    if table is None:
        return []
    problem = f"more cells than headings; quote any cell that holds {delimiter!r}"
    rows = [
        row._replace(problem=problem) if any(row.cells[len(table.headings) :]) else row
        for row in table.rows
    ]
    return [Table(table.name, table.headings, rows)]


def _split(name: str, text: str, delimiter: str) -> Iterator[list[str]]:
    # The extra line shows a quotation mark that is never closed, which would swallow later rows.
    lines = [*io.StringIO(text, newline=None), "\n", "\0"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        *rows, last = reader
    except csv.Error as error:
        raise TableError(f"{name}, line {reader.line_num}: {error}") from error
    if last != ["\0"]:
        raise TableError(f"{name}, row {len(rows) + 1}: a quotation mark is never closed")
    for cells in rows:
        # Exports write ="007" so that a spreadsheet keeps the zeros.
        yield [re.sub(r'^="(.*)"$', r"\1", cell.strip()) for cell in cells]
