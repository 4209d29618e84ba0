"""A document's addenda, as text. They are shown after everything that a signature covers."""

from endoparse.export.document import Document
from endoparse.export.view import finding_words as words
from endoparse.export.view.findings import build_lesions
from endoparse.export.view.wording import moment_text
from endoparse.histology import Addendum
from endoparse.record import Record

_PENDING = "Pending"


class HistologyRow(Record):
    lesion: str
    result: str
    # The pathologist's words, and the result that this one corrects.
    details: list[str]
    # Who entered the result, and when.
    source: str


class HistologyView(Record):
    title: str = "Addendum: histology"
    note: str = "The report's signature does not cover this addendum. A person entered each result."
    rows: list[HistologyRow]

    def as_lines(self) -> list[str]:
        lines = [f"{self.title}. {self.note}"]
        for row in self.rows:
            lines += [f"{row.lesion}: {row.result}. {row.source}".strip(), *row.details]
        return lines


def build_histology(document: Document) -> HistologyView | None:
    """A row for each lesion from which tissue was taken, once any lesion has an addendum."""
    lesions = document.report.statements.lesions
    histories = [document.lesion_addenda(each.id) for each in lesions]
    if not any(histories):
        return None
    rows = [
        _build_row(view.summary, history)
        for lesion, view, history in zip(
            lesions, build_lesions(document.report), histories, strict=True
        )
        if history or lesion.is_taken
    ]
    return HistologyView(rows=rows)


def _build_row(lesion: str, history: list[Addendum]) -> HistologyRow:
    if not history:
        return HistologyRow(lesion=lesion, result=_PENDING, details=[], source="")
    *earlier, last = history
    details = [line for line in (last.text or "").splitlines() if line.strip()]
    if replaced := [each for each in earlier if each.histology]:
        verb = "Corrects" if last.histology else "Retracts"
        what, when = _result_text(replaced[-1]).lower(), moment_text(replaced[-1].created_at)
        details.append(f"{verb} an earlier result ({what}, entered {when})")
    return HistologyRow(
        lesion=lesion,
        result=_result_text(last),
        details=details,
        source=f"Entered by {last.author}, {moment_text(last.created_at)}",
    )


def _result_text(addendum: Addendum) -> str:
    return words.HISTOLOGY[addendum.histology] if addendum.histology else _PENDING
