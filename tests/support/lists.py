"""Lists of exams for tests, and tiny videos to go with them."""

import csv
import io

import openpyxl

from endoparse.lists.table import TableFile
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from tests.support.phantoms import script_drawer
from tests.support.videos import write


def write_tiny_exam(path, seed=1):
    """12 s, with entry at 2, the cecum from 4 to 7, and exit at 10."""
    scenes = (scene(2, "outside"), scene(2), scene(3, "cecum"), scene(3), scene(2, "outside"))
    path.parent.mkdir(parents=True, exist_ok=True)
    draw = script_drawer(Script(Procedure.COLONOSCOPY, scenes, seed))
    return write(path, draw, 12, rate=5, container_format="mp4")


def write_distinct_copy(video, path, mark):
    """The same pictures in a file with other bytes, which is therefore another recording."""
    path.parent.mkdir(parents=True, exist_ok=True)
    padding = str(mark).encode()
    path.write_bytes(video.read_bytes() + (8 + len(padding)).to_bytes(4) + b"free" + padding)
    return path


def csv_file(text, name="list.csv"):
    return TableFile(name, text.encode())


def workbook(sheets, formats=None, merged=()):
    """`sheets` holds each sheet's rows. The other arguments are for the cells of the first."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        book.worksheets[0][cell].number_format = number_format
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(content := io.BytesIO())
    return TableFile("list.xlsx", content.getvalue())


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
