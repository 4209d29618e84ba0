"""Makes erasure and retention reach a procedure's clips, joined recordings and stills."""

import time

import sqlalchemy as sa

from endoparse_report import pending_tasks
from endoparse_report.clips.store import (
    fetch_clip,
    fetch_joined,
    in_same_study,
    require_unjoined,
    update_clip,
)
from endoparse_report.procedures.store import update
from endoparse_report.tables import ProcedureRow, StillRow
from endoparse_runtime.persistence.database import Database


def erase_joined(connection: sa.Connection, row: ProcedureRow) -> list[ProcedureRow]:
    """Call this before erasing a procedure. It returns the clips, which the caller must erase."""
    require_unjoined(row)
    clips = fetch_joined(connection, row.id)
    for each in (row, *clips):
        for id in each.joined_recordings or ():
            pending_tasks.add_erasure(connection, id)
    _delete_stills(connection, row.id)
    return clips


def expire_joined(connection: sa.Connection, row: ProcedureRow) -> None:
    clips = fetch_joined(connection, row.id)
    for each in clips:
        update(connection, each.id, is_recording_expired=True)
        pending_tasks.add_expiry(connection, each.id)
    for each in (row, *clips):
        for id in each.joined_recordings or ():
            pending_tasks.add_expiry(connection, id)
    update_clip(connection, row.id, waiting_stills=None)
    _delete_stills(connection, row.id)


def expire_stills(database: Database, retention_days: float) -> None:
    """A still that was found in the video stays in its report as a time."""
    is_old = StillRow.received_epoch_seconds < time.time() - retention_days * 24 * 3600
    with database.reading() as connection:
        if not connection.scalar(sa.select(sa.exists().where(is_old))):
            return
    with database.erasing() as connection:
        connection.execute(sa.delete(StillRow).where(is_old))


def _delete_stills(connection: sa.Connection, procedure_id: str) -> None:
    """All of the study's stills go. Another exam of the study keeps those that it has placed."""
    if clip := fetch_clip(connection, procedure_id):
        connection.execute(sa.delete(StillRow).where(in_same_study(StillRow, clip)))
