"""Reads a row's cells by their column, and names the cell that cannot be read."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from endoparse.context import Text
from endoparse.lists.columns import Columns, find_columns
from endoparse.lists.table import Row, Table, TableError, slug
from endoparse.validation import explain

T = TypeVar("T")

_UNKNOWN = {"", "n_a", "na", "nan", "null", "unknown", "not_known", "not_recorded"}
_FORMULA_ERROR = re.compile(r"#(N/A|NV|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#{2,})")
_TEXT = TypeAdapter[str](Text)


class RowError(ValueError):
    """One row cannot be used. The message names the row or the cell."""


class Sheet:
    """A table whose columns have been recognised."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table = table
        self.positions: dict[str, int] = {}
        for name, (position, *repeats) in find_columns(table.headings, columns).items():
            if repeats:
                letters = " and ".join(map(_letters, (position, *repeats)))
                raise TableError(f"{table.name}: columns {letters} have the same heading")
            self.positions[name] = position

    def __contains__(self, column: str) -> bool:
        return column in self.positions

    def __iter__(self) -> Iterator["Cells"]:
        return (Cells(self, row) for row in self.table.rows)

    def heading(self, column: str) -> str:
        return self.table.headings[self.positions[column]] if column in self else ""

    def column(self, column: str) -> list[str]:
        return [cells.raw(column) for cells in self]

    @property
    def by_position(self) -> list[str]:
        """The columns from left to right."""
        return sorted(self.positions, key=self.positions.__getitem__)

    @property
    def unread_headings(self) -> list[str]:
        read = self.positions.values()
        return [each for at, each in enumerate(self.table.headings) if each and at not in read]


class Cells:
    """One row. Each method that reads a cell raises `RowError` if it cannot."""

    def __init__(self, sheet: Sheet, row: Row) -> None:
        self.sheet, self._row = sheet, row
        self.place = f"{sheet.table.name}, row {row.number}"

    @property
    def count_filled(self) -> int:
        return sum(bool(self.raw(column)) for column in self.sheet.positions)

    def raw(self, column: str) -> str:
        return self._row.cell(self.sheet.positions[column]) if column in self.sheet else ""

    def read(self, column: str, parse: Callable[[str], T], *, is_name: bool = False) -> T | None:
        """None if the cell is empty or says that the value is unknown. "Na" can be a name."""
        if self._row.problem:
            raise RowError(f"{self.place}: {self._row.problem}")
        cell = self.raw(column)
        with self.blaming(column):
            if _FORMULA_ERROR.fullmatch(cell):
                raise ValueError("the spreadsheet shows an error here")
            return None if slug(cell) in ({""} if is_name else _UNKNOWN) else parse(cell)

    @contextmanager
    def blaming(self, column: str) -> Iterator[None]:
        """Turn a `ValueError` into a `RowError` that names this column's cell."""
        try:
            yield
        except RowError:
            raise
        except ValidationError as error:
            raise self.error(column, explain(error.errors()[0])) from error
        except ValueError as error:
            raise self.error(column, str(error)) from error

    def error(self, column: str, problem: str) -> RowError:
        if column not in self.sheet:
            return RowError(f"{self.place}: {problem}")
        cell = f"{_letters(self.sheet.positions[column])}{self._row.number}"
        heading = " ".join(self.sheet.heading(column).split())
        return RowError(f"{self.sheet.table.name}, cell {cell} ({heading}): {problem}")


def parse_text(cell: str) -> str:
    return _TEXT.validate_python(" ".join(cell.split()))


def parse_id(cell: str) -> str:
    """An id keeps its leading zeros, and loses what a spreadsheet adds to a number."""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell, re.IGNORECASE):
        raise ValueError("the spreadsheet has rounded this id; format the column as text")
    return parse_text(re.sub(r"^'(\d+)$|^(\d+)\.0$", r"\1\2", cell))


def parse_number(cell: str, units: str = "") -> float:
    """`units` is a pattern for what may follow the number."""
    found = re.fullmatch(rf"(\d+(?:[.,]\d\d?0*|\.\d+)?)\s*(?:{units})?", cell, re.IGNORECASE)
    if not found or re.match(r"\d+,\d{3}", cell):
        raise ValueError("write one number")
    return float(found[1].replace(",", "."))


def parse_whole_number(cell: str, highest: int) -> int:
    if (number := parse_number(cell)) % 1 or number > highest:
        raise ValueError(f"write a whole number from 0 to {highest}")
    return int(number)


def _letters(position: int) -> str:
    """A column's name in a spreadsheet: A to Z, and then AA."""
    before, last = divmod(position, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
