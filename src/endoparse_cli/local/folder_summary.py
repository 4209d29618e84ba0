"""Writes a folder's `procedures.csv`, its summary page and its feedback pages."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from endoparse.cohort.csv_files import exam_columns, exam_row, write_csv
from endoparse.cohort.exams import CohortExam
from endoparse.cohort.facts import Facts
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.pages import render_feedback_pages, render_summary_page
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Procedure
from endoparse_cli.bulk import entry_name
from endoparse_cli.local.folder_run import Outcome
from endoparse_cli.report_files import STATE_FOLDER, SUMMARY_STEM, write_whole

_TABLE, _PAGE, _FEEDBACK = "procedures.csv", f"{SUMMARY_STEM}.html", "feedback"
_LAST_COLUMNS = ("from_seconds", "to_seconds", "report", "duplicate_of", "problem")


class FolderSummary:
    """Each run replaces these files. It replaces no file that `analyze` did not write."""

    def __init__(self, out: Path, guideline: Guideline, tables: Iterable[Path]) -> None:
        """Raises `ValueError` if a file of the user's is in the way."""
        self._out, self._own_names = out, out / STATE_FOLDER / "summary-files.json"
        self._guideline, inputs = guideline, list(tables)
        self.page, self.table = out / _PAGE, out / _TABLE
        for path in (self.page, self.table):
            is_input = path.exists() and any(map(path.samefile, inputs))
            if is_input or (path.exists() and not self._own_names.exists()):
                raise ValueError(f"{path} would be overwritten; move it, or choose another --out")

    def write(self, outcomes: Sequence[Outcome], remarks: Sequence[str]) -> None:
        """An exam without a report has a row, and counts as unmeasured. A copy counts once."""
        exams = [_cohort_exam(each) for each in outcomes]
        counted = [exam for exam, each in zip(exams, outcomes, strict=True) if not each.copy_of]
        types = [each for each in Procedure if any(exam.procedure is each for exam in exams)]
        measured = dict.fromkeys(name for each in types for name in exam_columns(each))
        rows = (exam_row(exam) | _own_cells(o) for exam, o in zip(exams, outcomes, strict=True))
        pages = render_feedback_pages(counted, self._guideline)
        files = {f"{_FEEDBACK}/{name}": page for name, page in pages.items()} | {
            _TABLE: write_csv(rows, ("video", *measured, *_LAST_COLUMNS)),
            _PAGE: render_summary_page(counted, self._guideline, _FEEDBACK, remarks),
        }
        for name in set(self._earlier_feedback()) - pages.keys():
            (self._out / _FEEDBACK / name).unlink(missing_ok=True)
        write_whole(self._own_names, json.dumps(list(pages)).encode())
        for name, text in files.items():
            (self._out / name).parent.mkdir(exist_ok=True)
            write_whole(self._out / name, text.encode())

    def _earlier_feedback(self) -> Iterator[str]:
        with suppress(OSError, ValueError, TypeError):
            yield from (Path(name).name for name in json.loads(self._own_names.read_bytes()))


def _cohort_exam(outcome: Outcome) -> CohortExam:
    entry, title = outcome.entry, entry_name(outcome.entry)
    if entry.from_seconds:
        title += f", from {format_seconds(entry.from_seconds)}"
    if not outcome.written:
        return CohortExam.from_context(entry.procedure, entry.exam.context, Facts(), title)
    report, saved, (page, *_) = outcome.written
    facts = Facts.from_report(report, saved.addenda)
    return CohortExam.from_context(entry.procedure, saved.context, facts, title, quote(page.name))


def _own_cells(outcome: Outcome) -> dict[str, object]:
    written = outcome.written
    return {
        "video": entry_name(outcome.entry),
        "from_seconds": outcome.entry.from_seconds,
        "to_seconds": outcome.entry.to_seconds,
        "report": written.files[0].name if written else None,
        "duplicate_of": outcome.copy_of and entry_name(outcome.copy_of),
        "problem": written.report.problem if written else str(outcome.refusal),
    }
