"""The quality figures as files: CSV for a spreadsheet, and pages to print."""

from endoparse.cohort.csv_files import figures_csv
from endoparse.cohort.pages import render_feedback, render_summary
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.quality import QualityExport, QualityFormat
from endoparse_api.v1.quality_pb2 import QualityFile
from endoparse_report.endoscopists.roster import find_endoscopist
from endoparse_report.quality.exams import exams_csv
from endoparse_report.quality.figures import compute_quality, compute_summary
from endoparse_report.quality.selection import Selection
from endoparse_runtime.persistence.database import Database


def export_quality(database: Database, wanted: QualityExport, actor: str) -> QualityFile:
    match wanted.format:
        case QualityFormat.FIGURES_CSV:
            selection = Selection(database, wanted)
            rows = compute_quality(selection, wanted.group_by).rows
            return _csv_file(figures_csv(rows, selection.filters))
        case QualityFormat.EXAMS_CSV:
            return _csv_file(exams_csv(database, wanted, actor))
        case QualityFormat.SUMMARY_HTML:
            summary = compute_summary(Selection(database, wanted), wanted.group_by)
            return _html_file(render_summary(summary))
        case QualityFormat.FEEDBACK_HTML:
            return _html_file(_feedback(database, wanted))


def _feedback(database: Database, wanted: QualityExport) -> str:
    if not wanted.endoscopist:
        raise ApiError(ErrorReason.INVALID_ARGUMENT, "a feedback page needs an endoscopist")
    # The page compares the endoscopist with everyone who matches the other filters.
    selection = Selection(database, wanted.model_copy(update={"endoscopist": None}))
    person = find_endoscopist(selection.people, wanted.endoscopist)
    page = person and render_feedback([compute_summary(selection, "endoscopist")], person.id)
    if not page:
        raise ApiError(ErrorReason.NOT_FOUND, "no exam of this endoscopist matches the filters")
    return page


def _csv_file(text: str) -> QualityFile:
    """The byte-order mark tells Excel that the file is UTF-8."""
    return QualityFile(content=text.encode("utf-8-sig"), media_type="text/csv")


def _html_file(text: str) -> QualityFile:
    return QualityFile(content=text.encode(), media_type="text/html")
