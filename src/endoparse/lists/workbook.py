"""Turns the cells of an XLSX workbook into text, so that they are read like a CSV file's."""

import io
import re
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from endoparse.lists.dates import SpreadsheetDate

# A small file can unpack to any size.
_MAX_UNPACKED_BYTES = 100 * 10**6
_MAX_COLUMNS = 500
# A spreadsheet keeps this many digits of a number, and turns the others into zeros.
_MAX_EXACT_DIGITS = 15
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')


def read_sheets(content: bytes) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, by its title. Raises `ValueError` for a damaged file."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(each.file_size for each in archive.infolist()) <= _MAX_UNPACKED_BYTES:
            # openpyxl warns of each feature that it skips, such as a drop-down list.
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
                visible = [each for each in book.worksheets if each.sheet_state == "visible"]
                return {sheet.title: _read_rows(sheet, archive) for sheet in visible}
    # openpyxl has no error of its own, and raises whatever its parsers do.
    except Exception as error:
        raise ValueError("is damaged, or is not a workbook; save it as .xlsx or CSV") from error
    raise ValueError("is too large; copy the list into a workbook of its own")


def _read_rows(sheet: Any, archive: zipfile.ZipFile) -> list[list[str]]:
    # Some programs state a wrong size for the sheet.
    sheet.reset_dimensions()
    rows = [
        [_as_text(cell.value, cell.number_format or "") for cell in cells[:_MAX_COLUMNS]]
        for cells in sheet.iter_rows()
    ]
    # A cell that is merged over several rows holds for each of them. In read-only mode, openpyxl
    # does not list such cells.
    for merged in _MERGED_RANGE.findall(archive.read(sheet._worksheet_path)):
        left, top, _, bottom = (each or 1 for each in range_boundaries(merged.decode()))
        first, *others = rows[top - 1 : bottom] or [[]]
        for cells in filter(any, others if left <= len(first) else ()):
            cells += [""] * (left - len(cells))
            cells[left - 1] = first[left - 1]
    return rows


def _as_text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime() if value.year > 1900 or re.search("[dy]", number_format, re.IGNORECASE):
            return SpreadsheetDate(value.isoformat(" ", "seconds").removesuffix(" 00:00:00"))
        case datetime():
            # A time of 24 hours or more, in a format that shows no days.
            return _duration_text(value - datetime(1899, 12, 31), number_format)
        case date():
            return SpreadsheetDate(value.isoformat())
        case time():
            return _duration_text(datetime.combine(date.min, value) - datetime.min, number_format)
        case timedelta():
            return _duration_text(value, number_format)
        case int() | float():
            return _number_text(value, number_format)
    return str(value).strip()


def _duration_text(duration: timedelta, number_format: str) -> str:
    """As the cell shows it: 7:05 if its format has no hours or no seconds, and else 7:05:00."""
    minutes, seconds = divmod(round(duration.total_seconds(), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    shown, seconds_text = number_format.lower(), f"{seconds:06.3f}".removesuffix(".000")
    if "s" not in shown and not seconds:
        return f"{hours}:{minutes:02}"
    if "h" not in shown and not hours:
        return f"{minutes}:{seconds_text}"
    return f"{hours}:{minutes:02}:{seconds_text}"


def _number_text(number: float, number_format: str) -> str:
    if abs(number) >= 10**_MAX_EXACT_DIGITS:
        return f"{number:E}"
    if number % 1:
        return f"{number:.12g}"
    # A format such as 000000 or 000-0000 shows an id with its leading zeros.
    pattern = re.sub(r'[\\"]', "", number_format)
    if number < 0 or not re.fullmatch(r"0[0 -]*0", pattern):
        return str(int(number))
    digits = list(str(int(number)).zfill(pattern.count("0")))
    shown = [digits.pop() if each == "0" else each for each in reversed(pattern)]
    return "".join([*digits, *reversed(shown)])
