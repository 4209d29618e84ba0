"""Finds the exams and the lesions among the sheets of the files that a user gave."""

from collections.abc import Sequence

from endoparse.lists.cells import Sheet
from endoparse.lists.columns import EXAM_COLUMNS, LESION_COLUMNS, LESION_SIGNS, find_columns
from endoparse.lists.table import Table, TableError, TableFile, read_tables, slug


def find_sheets(
    list_file: TableFile | None, lesions_file: TableFile | None
) -> tuple[list[Sheet], list[Sheet]]:
    """The sheets of exams, such as one for each month, and the one sheet of lesions, if any."""
    tables = _read(list_file) if list_file else []
    exams = [each for each in tables if not _is_about_lesions(each, len(tables))]
    lesions = [each for each in tables if each not in exams]
    if lesions_file:
        given = _read(lesions_file)
        lesions = [each for each in given if _is_about_lesions(each, len(given))] or given
    if len(lesions) > 1:
        names = " and ".join(each.name for each in lesions)
        raise TableError(f"{names} both list lesions; put the lesions in one sheet")
    return [Sheet(t, EXAM_COLUMNS) for t in exams], [Sheet(t, LESION_COLUMNS) for t in lesions]


def _read(file: TableFile) -> list[Table]:
    if tables := read_tables(file, _has_video_column):
        return tables
    raise TableError(f'{file.name} has no heading row with a column "video"')


def _has_video_column(headings: Sequence[str]) -> bool:
    return bool(find_columns(headings, {"video": EXAM_COLUMNS["video"]}))


def _is_about_lesions(table: Table, sheet_count: int) -> bool:
    """A list of exams with a stray column "histology" is still a list of exams."""
    title = slug(table.name.rpartition(", sheet ")[2]) if sheet_count > 1 else ""
    if title.startswith(("lesion", "polyp", "histolog", "patholog", "biops")):
        return True
    of_lesions = find_columns(table.headings, LESION_COLUMNS)
    is_likelier = len(of_lesions) > len(find_columns(table.headings, EXAM_COLUMNS))
    return is_likelier and any(each in of_lesions for each in (*LESION_SIGNS, "site"))
