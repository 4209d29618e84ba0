"""Reads and marks the rows of clips.

Each clip arrives as a procedure. Joining keeps one of the procedures, and points the others at it
with `joined_into`. Those keep their video, their first report and any clips of their own, so a join
can be undone until it has been signed.
"""

import time
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from endoparse.report import Status
from endoparse.timeline.clips import Clip
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.tables import ClipPairRow, ClipRow, ProcedureRow, StillRow
from endoparse_runtime.joined_recordings import recording_id
from endoparse_runtime.persistence.rows import fetch_all, fetch_first

# Revisions and the audit record name this author for what the server does by itself.
ACTOR = "intake"

_one, _other = (
    aliased(ProcedureRow, name="one_of_pair"),
    aliased(ProcedureRow, name="other_of_pair"),
)


def is_joinable(table: type[ProcedureRow] = ProcedureRow) -> sa.ColumnElement[bool]:
    return table.exclusion.is_(None) & ~table.is_split & ~table.is_recording_expired


# The pairs that could still be joined. Two signed reports cannot.
OPEN_PAIRS = sa.select(ClipPairRow).where(
    _one.id == ClipPairRow.procedure_id,
    _other.id == ClipPairRow.other_id,
    is_joinable(_one),
    is_joinable(_other),
    (_one.report_status == Status.PRELIMINARY) | (_other.report_status == Status.PRELIMINARY),
)
_UNDECIDED = OPEN_PAIRS.where(~ClipPairRow.is_kept_apart)
HAS_WAITING_CLIPS = is_joinable() & ProcedureRow.id.in_(
    sa.union(
        _UNDECIDED.with_only_columns(ClipPairRow.procedure_id),
        _UNDECIDED.with_only_columns(ClipPairRow.other_id),
        sa.select(ClipRow.procedure_id).where(ClipRow.waiting_stills.is_not(None)),
    )
)


def fetch_ids_with_waiting_clips(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    query = sa.select(ProcedureRow.id).where(ProcedureRow.id.in_(ids), HAS_WAITING_CLIPS)
    return set(connection.scalars(query))


def parse_clips(row: ProcedureRow) -> tuple[Clip, ...]:
    """The clips of the latest revision. Empty if its recording was not joined."""
    return tuple(map(Clip.model_validate, row.clips or ()))


def clips_column(clips: Sequence[Clip]) -> list[dict[str, object]] | None:
    return [each.model_dump(mode="json") for each in clips] or None


def copied_recordings(row: ProcedureRow) -> list[str] | None:
    """For the parts of a split: the recording to copy from, and the clips that it reads."""
    clips = parse_clips(row)
    return [recording_id(row.id, clips), *(each.id for each in clips)] if clips else None


def in_same_study(
    table: type[ClipRow] | type[StillRow], row: ClipRow | StillRow
) -> sa.ColumnElement[bool]:
    is_same_patient = table.patient_sha256.is_not_distinct_from(row.patient_sha256)
    return (table.series_sha256 == row.series_sha256) & is_same_patient


def fetch_clip(connection: sa.Connection, procedure_id: str) -> ClipRow | None:
    return fetch_first(connection, sa.select(ClipRow).filter_by(procedure_id=procedure_id))


def update_clip(connection: sa.Connection, procedure_id: str, **values: object) -> None:
    connection.execute(sa.update(ClipRow).filter_by(procedure_id=procedure_id), values)


def mark_due(connection: sa.Connection, procedure_id: str) -> None:
    """Have the procedure's clips and stills looked for, once its analysis has ended."""
    update_clip(connection, procedure_id, due_epoch_seconds=time.time())


def fetch_joined(connection: sa.Connection, procedure_id: str) -> list[ProcedureRow]:
    """Every procedure that has been joined into this one, directly or not."""
    query = sa.select(ProcedureRow).filter_by(joined_into=procedure_id)
    direct = fetch_all(connection, query.order_by(ProcedureRow.sequence))
    return [each for row in direct for each in (row, *fetch_joined(connection, row.id))]


def fetch_remaining(connection: sa.Connection, procedure_id: str) -> ProcedureRow:
    """The procedure that now has this one's video."""
    row = fetch_procedure(connection, procedure_id)
    return fetch_remaining(connection, row.joined_into) if row.joined_into else row


def require_unjoined(row: ProcedureRow) -> None:
    if row.joined_into:
        message = "the procedure has been joined into another as a clip; use that procedure"
        raise ApiError(ErrorReason.WRONG_STATE, message)


def require_decided(row: ProcedureRow) -> None:
    if row.is_held:
        message = "this clip may belong to another procedure; join them or keep them apart first"
        raise ApiError(ErrorReason.WRONG_STATE, message)
