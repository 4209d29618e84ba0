"""What a procedure remembers of the lists that named it, and what a new row would change."""

from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.histology import latest_addenda
from endoparse.lists.listed import ListEntry
from endoparse.lists.merging import ListMemory, Merge, StoredExam, merge_exam
from endoparse.lists.videos import folder_key, name_key
from endoparse.record import Record
from endoparse_api.resources.procedures import State
from endoparse_report.procedures.store import hash_lines, parse_context, parse_fields
from endoparse_report.review.addenda import fetch_addenda
from endoparse_report.review.early_statements import fetch_current_statements
from endoparse_report.review.revisions import is_signed
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


class ListState(Record):
    fingerprint: str | None = None
    # Of the folder that the list wrote before the video's name, if it wrote one.
    folder_digest: str | None = None
    memory: ListMemory = ListMemory()


def parse_list_state(row: ProcedureRow) -> ListState:
    return ListState.model_validate(row.list_state or {})


def name_digest(video: str) -> str:
    """A video's name may identify the patient, so only this is stored."""
    return hash_lines(name_key(video))


def folder_digest(video: str) -> str | None:
    return hash_lines(folder) if (folder := folder_key(video)) else None


def fetch_named(connection: sa.Connection, video: str) -> Sequence[ProcedureRow]:
    """The procedures whose video a list has called by this name. Recorders reuse names."""
    query = sa.select(ProcedureRow).filter_by(video_name_digest=name_digest(video))
    return fetch_all(connection, query.where(ProcedureRow.exclusion.is_(None)))


def overlaps(row: ProcedureRow, entry: ListEntry) -> bool:
    fields = parse_fields(row).model_dump(include={"from_seconds", "to_seconds"})
    return entry.model_copy(update=fields).span.overlaps(entry.span)


def fetch_replaced(
    connection: sa.Connection, entry: ListEntry, fingerprint: str | None, procedure_id: str
) -> list[ProcedureRow]:
    """The same exam from an earlier list, which gave it another type, range or recording."""

    def is_same_exam(row: ProcedureRow) -> bool:
        is_same_order = row.order_id is not None and row.order_id == entry.exam.context.order_id
        if parse_list_state(row).fingerprint != fingerprint:
            # A damaged file has been replaced by a sound one.
            is_mended = (
                row.state == State.FAILED and row.patient_id == entry.exam.context.patient_id
            )
            is_same_folder = parse_list_state(row).folder_digest == folder_digest(entry.video)
            return is_same_order or (is_mended and is_same_folder)
        # Otherwise it is a copy of the file, in another folder.
        return entry.procedure != row.procedure or not _has_range(row, entry)

    named = fetch_named(connection, entry.video) if fingerprint else ()
    others = [row for row in named if row.id != procedure_id and not row.is_split]
    return [row for row in others if overlaps(row, entry) and is_same_exam(row)]


def has_result(row: ProcedureRow) -> bool:
    """Whether the procedure has or will have a report with measures, which is worth keeping."""
    return row.state in (State.PROCESSING, State.COMPLETED) and not row.problem


def plan_merge(
    connection: sa.Connection, row: ProcedureRow, entry: ListEntry, overwrite: bool
) -> Merge:
    memory, current = parse_list_state(row).memory, fetch_current_statements(connection, row)
    if entry.parts and row.video_name_digest != name_digest(entry.video):
        # The same video under another name is no correction of the earlier row.
        memory = ListMemory()
    elif current.refusal:
        # The analysis left some of the list's statements out. No person has changed them.
        values = {k: v for k, v in memory.values.items() if k not in ("cecum", "same_exam")}
        lesions = [each.model_copy(update={"at_seconds": None}) for each in memory.lesions]
        memory = ListMemory(values=values, lesions=lesions, histology=memory.histology)
    addenda = latest_addenda(fetch_addenda(connection, row))
    stored = StoredExam(parse_context(row), current.statements, addenda, is_signed(row))
    # A list that comes without its videos may be the pathologist's, with most cells empty.
    return merge_exam(entry.exam, stored, memory, overwrite=overwrite, may_clear=bool(entry.parts))


def _has_range(row: ProcedureRow, entry: ListEntry) -> bool:
    fields = parse_fields(row)
    return (fields.from_seconds, fields.to_seconds) == (entry.from_seconds, entry.to_seconds)
