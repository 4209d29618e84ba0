"""Removes video that is older than the retention period."""

import sqlalchemy as sa

from endoparse_ingest.recordings import recording_store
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


def expire(store: RecordingStore, procedure_id: str) -> None:
    """Remove the recording, and everything made from it except the key frames' pictures."""
    with store.lock(procedure_id) as (connection, _):
        recording_store.update(
            connection, procedure_id, state=RecordingState.EXPIRED, busy_source=None
        )
        for table in (ChunkRow, PartRow, VideoRow):
            connection.execute(sa.delete(table).filter_by(procedure_id=procedure_id))
    folders = ("parts", "excerpts", "clips", "videos", "thumbnails", "review-copy", "keyframes")
    store.remove([f"{procedure_id}/{folder}" for folder in folders])


def discard_abandoned(store: RecordingStore, cutoff_epoch_seconds: float) -> None:
    """Remove old unfinished uploads. The report service asks only for accepted ones to expire."""
    stale = sa.select(RecordingRow).filter_by(
        kind=RecordingKind.UPLOAD, state=RecordingState.RECEIVING
    )
    stale = stale.where(RecordingRow.heard_epoch_seconds < cutoff_epoch_seconds)
    with store.database.reading() as connection:
        found = fetch_all(connection, stale)
    for seen in found:
        with store.lock(seen.procedure_id) as (connection, row):
            unused = recording_store.discard(connection, seen.procedure_id) if row == seen else []
        store.remove(unused)
