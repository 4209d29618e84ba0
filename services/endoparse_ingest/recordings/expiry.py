"""Removing video for its age."""

from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingKind, RecordingState, chunks, parts, recordings, videos


def expire(shelf: RecordingStore, procedure_id: str) -> None:
    """Everything goes but the pictures."""
    with shelf.changing(procedure_id) as (connection, _):
        shelving.update(connection, procedure_id, state=RecordingState.EXPIRED, busy_source=None)
        for table in (chunks, parts, videos):
            connection.execute(table.delete().filter_by(procedure_id=procedure_id))
    folders = ("parts", "excerpts", "clips", "videos")
    shelf.remove([f"{procedure_id}/{folder}" for folder in folders])


def discard_abandoned(shelf: RecordingStore, cutoff_epoch_seconds: float) -> None:
    """An upload that was never finished has no report, so the report service would not ask."""
    stale = recordings.select().filter_by(kind=RecordingKind.UPLOAD, state=RecordingState.RECEIVING)
    stale = stale.where(recordings.c.heard_epoch_seconds < cutoff_epoch_seconds)
    with shelf.database.reading() as connection:
        found = connection.execute(stale).all()
    for seen in found:
        with shelf.changing(seen.procedure_id) as (connection, row):
            unused = shelving.discard(connection, seen.procedure_id) if row == seen else []
        shelf.remove(unused)
