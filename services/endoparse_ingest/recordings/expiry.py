"""Removing video for its age."""

import sqlalchemy as sa

from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import (
    ChunkRow,
    PartRow,
    RecordingKind,
    RecordingRow,
    RecordingState,
    VideoRow,
)
from endoparse_runtime.persistence.rows import fetch_all


def expire(shelf: RecordingStore, procedure_id: str) -> None:
    """Everything goes but the pictures."""
    with shelf.changing(procedure_id) as (connection, _):
        shelving.update(connection, procedure_id, state=RecordingState.EXPIRED, busy_source=None)
        for table in (ChunkRow, PartRow, VideoRow):
            connection.execute(sa.delete(table).filter_by(procedure_id=procedure_id))
    folders = ("parts", "excerpts", "clips", "videos")
    shelf.remove([f"{procedure_id}/{folder}" for folder in folders])


def discard_abandoned(shelf: RecordingStore, cutoff_epoch_seconds: float) -> None:
    """An upload that was never finished has no report, so the report service would not ask."""
    stale = sa.select(RecordingRow).filter_by(
        kind=RecordingKind.UPLOAD, state=RecordingState.RECEIVING
    )
    stale = stale.where(RecordingRow.heard_epoch_seconds < cutoff_epoch_seconds)
    with shelf.database.reading() as connection:
        found = fetch_all(connection, stale)
    for seen in found:
        with shelf.changing(seen.procedure_id) as (connection, row):
            unused = shelving.discard(connection, seen.procedure_id) if row == seen else []
        shelf.remove(unused)
