"""Reads a table's dates, in which the day or the month may come first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import Enum

from endoparse.dates import now, parse_moment, to_local

_MONTHS = "january february march april may june july august september october november december"
_CLOCK = re.compile(r"[ ,t]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?$")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?)\.?")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_WITH_MONTH_NAME = [
    re.compile(rf"(?:[a-z]+day,? )?{first}[-/. ]*{second}[-/., ]+(?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
# A date cell that has lost its format shows the number of days since `_SERIAL_ORIGIN`.
_SERIAL, _SERIAL_ORIGIN = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?"), datetime(1899, 12, 30)
_MAX_AGE_YEARS = 105


class DateOrder(Enum):
    DAY_FIRST = 1
    MONTH_FIRST = 2


class SpreadsheetDate(str):
    """The ISO text of a cell that a spreadsheet holds as a date, and not as text."""


class AmbiguousDateError(ValueError):
    """The message says how to settle it. It never repeats the date, which may be a birth date."""


class DateReader:
    """Reads each date in the order that the table's other dates, or its headings, show."""

    def __init__(self, cells: Iterable[str]) -> None:
        """`cells` are all the headings and cells of the table's date columns."""
        cells = list(cells)
        shown = {each for cell in cells if (each := _order_shown(cell))}
        self._order = shown.pop() if len(shown) == 1 else None
        # A spreadsheet that expects the other order turns 03/04/2026 into the wrong date, and
        # leaves 13/04/2026 as text.
        converted = [each for each in cells if isinstance(each, SpreadsheetDate)]
        left_as_text = [each for each in cells if _YEAR_LAST.match(each)]
        self._may_be_swapped = (
            bool(left_as_text)
            and all(map(_order_shown, left_as_text))
            and all(int(each[8:10]) <= 12 for each in converted)
        )

    def moment(self, cell: str, *, is_birth: bool = False) -> datetime:
        if isinstance(cell, SpreadsheetDate) and self._may_be_swapped and cell[5:7] != cell[8:10]:
            raise AmbiguousDateError(
                "the spreadsheet may have swapped this day and month, as it kept other dates as "
                "text; write those as 2026-03-24, and check this one"
            )
        with suppress(ValueError):
            return parse_moment(cell)
        try:
            return to_local(self._as_written(" ".join(cell.lower().split()), is_birth))
        except AmbiguousDateError:
            raise
        except (ValueError, OverflowError, OSError):
            raise ValueError("this is not a real date; write it as 2026-03-24") from None

    def _as_written(self, text: str, is_birth: bool) -> datetime:
        if _SERIAL.fullmatch(text):
            seconds = round(86400 * float(text.replace(",", ".")))
            return _SERIAL_ORIGIN + timedelta(seconds=seconds)
        clock = time()
        if found := _CLOCK.search(text):
            hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
            text, clock = text[: found.start()], time(hour, int(found[2]), int(found[3] or 0))
        return datetime.combine(self._day(text, is_birth), clock)

    def _day(self, text: str, is_birth: bool) -> date:
        if found := _YEAR_FIRST.fullmatch(text):
            return date(int(found[1]), int(found[3]), int(found[4]))
        if found := _YEAR_LAST.fullmatch(text):
            first, second = int(found[1]), int(found[3])
            order = _order_shown(text) or self._order
            if order is None and first != second and max(first, second) <= 12:
                raise AmbiguousDateError(
                    "either number could be the month; write it as 2026-03-24, or add "
                    "(DD/MM/YYYY) or (MM/DD/YYYY) to the heading"
                )
            month, day = (first, second) if order is DateOrder.MONTH_FIRST else (second, first)
            return date(_full_year(found[4], is_birth), month, day)
        for found in filter(None, (each.fullmatch(text) for each in _WITH_MONTH_NAME)):
            for month, name in enumerate(_MONTHS.split(), 1):
                if name.startswith(found["month"]):
                    return date(_full_year(found["year"], is_birth), month, int(found["day"]))
        raise ValueError


def _order_shown(cell: str) -> DateOrder | None:
    if re.search(r"\bdd?[-/.]mm?\b", cell, re.IGNORECASE):
        return DateOrder.DAY_FIRST
    if re.search(r"(?<![-/.])\bmm?[-/.]dd?\b", cell, re.IGNORECASE):
        return DateOrder.MONTH_FIRST
    if not (found := _YEAR_LAST.match(cell)):
        return None
    first, second = int(found[1]), int(found[3])
    if first <= 12 < second <= 31:
        return DateOrder.MONTH_FIRST
    # No country that writes dots puts the month first.
    return DateOrder.DAY_FIRST if second <= 12 < first <= 31 or found[2] == "." else None


def _full_year(digits: str, is_birth: bool) -> int:
    if len(digits) == 4:
        return int(digits)
    this_year = now().year
    latest = this_year - (this_year - int(digits)) % 100
    if is_birth and this_year - latest + 100 <= _MAX_AGE_YEARS:
        raise AmbiguousDateError("the century is unclear; write the year with four digits")
    return latest
