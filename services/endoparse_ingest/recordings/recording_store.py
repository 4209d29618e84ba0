"""Stores recordings. A recording has parts, and a part has chunks because S3 cannot append."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1 import recordings_pb2
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_ingest.tables import (
    ChunkRow,
    PartRow,
    RecordingKind,
    RecordingRow,
    RecordingState,
    TombstoneRow,
)
from endoparse_runtime.errors import no_such_procedure, outage, recording_expired
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.object_storage import Storage
from endoparse_runtime.persistence.rows import fetch_all, fetch_first

_CHECK_ID = "health-check"
# Live input is stored every 2 s, so a longer silence than this is a dropout.
_MIN_DROPOUT_SECONDS = 5.0


@dataclass
class PartWriter:
    """Lets its owner append to one part, until another call opens that part."""

    procedure_id: str
    part: int
    token: str
    offset_bytes: int


class RecordingStore:
    def __init__(self, database: Database, storage: Storage) -> None:
        self.database, self.storage = database, storage

    @contextmanager
    def lock(self, procedure_id: str) -> Iterator[tuple[sa.Connection, RecordingRow | None]]:
        """Open a transaction under the procedure's lock.

        Yield it and the recording's row, if any.
        """
        with self.database.writing(procedure_id) as connection:
            yield connection, _fetch_recording(connection, procedure_id)

    def describe(self, procedure_id: str) -> recordings_pb2.Recording:
        with self.database.reading() as connection:
            row, stored = (
                _fetch_recording(connection, procedure_id),
                fetch_parts(connection, procedure_id),
            )
        live = row if row and row.origin_seconds is not None else None
        return recordings_pb2.Recording(
            state=row.state if row else "none",
            kind=row.kind if row else None,
            recorded_seconds=live.recorded_seconds if live else None,
            origin_seconds=live.origin_seconds if live else None,
            silent_seconds=_silent_seconds(live) if live else None,
            parts=[
                recordings_pb2.Part(
                    number=part.number,
                    stored_bytes=part.stored_bytes,
                    is_complete=part.is_complete,
                    size_bytes=part.size_bytes,
                    head_sha256=part.head_sha256,
                )
                for part in stored
            ],
        )

    @contextmanager
    def open(self, procedure_id: str) -> Iterator[StoredRecording]:
        stored = self._look_up(procedure_id)
        try:
            with stored:
                yield stored
        except ApiError as error:
            # Trimming a recording to its range removes the chunks that were being read.
            is_lost = error.reason is ErrorReason.RECORDING_LOST
            if is_lost and self._look_up(procedure_id).is_excerpt != stored.is_excerpt:
                raise outage("the stored recording was replaced while it was read") from error
            raise

    def _look_up(self, procedure_id: str) -> StoredRecording:
        query = sa.select(ChunkRow).where(ChunkRow.procedure_id == procedure_id)
        with self.database.reading() as connection:
            row, stored = (
                _fetch_recording(connection, procedure_id),
                fetch_parts(connection, procedure_id),
            )
            chunk_rows = fetch_all(connection, query.order_by(ChunkRow.part, ChunkRow.offset_bytes))
        if row is None:
            raise ApiError(ErrorReason.RECORDING_LOST, "the procedure has no stored recording")
        if row.state == RecordingState.EXPIRED:
            raise recording_expired()
        return StoredRecording(row, stored, chunk_rows, self.storage)

    @contextmanager
    def appending(
        self, writer: PartWriter, content: bytes
    ) -> Iterator[tuple[sa.Connection, RecordingRow]]:
        """Append a chunk, in one transaction with the caller's block. A retry is safe."""
        name = f"{writer.offset_bytes:013}-{len(content)}-{writer.token}"
        key = f"{writer.procedure_id}/parts/{writer.part:04}/{name}"
        # 1. Store the object first, so that no row ever names a missing object.
        if content:
            self.storage.put(key, content)
        try:
            # 2. Insert the row, which makes the object part of the recording.
            with self.lock(writer.procedure_id) as (connection, row):
                advance = sa.update(PartRow).where(
                    _where_part(writer), PartRow.writer == writer.token
                )
                advance = advance.values(stored_bytes=writer.offset_bytes + len(content))
                is_open = row is not None and row.state in (
                    RecordingState.RECEIVING,
                    RecordingState.FINISHING,
                )
                if row is None or not is_open or not connection.execute(advance).rowcount:
                    raise ApiError(
                        ErrorReason.SUPERSEDED, "another call has taken over this recording"
                    )
                if content:
                    _truncate_part(connection, writer)
                    place = {"part": writer.part, "offset_bytes": writer.offset_bytes, "key": key}
                    connection.execute(
                        sa.insert(ChunkRow).values(place),
                        {"procedure_id": writer.procedure_id, "size_bytes": len(content)},
                    )
                yield connection, row
        except ApiError as error:
            # After an outage the row may have been committed, so its object must stay.
            if content and not error.is_outage:
                self.storage.remove(key)
            raise
        writer.offset_bytes += len(content)

    def put_derived(self, key: str, content: bytes, *, is_video: bool = True) -> None:
        """Store a picture or video made from a recording.

        The object is removed again if the procedure has been erased meanwhile. A video is also
        removed if the recording has expired.
        """
        self.storage.put(key, content)
        try:
            if self.describe(key.partition("/")[0]).state == RecordingState.EXPIRED and is_video:
                raise recording_expired()
        except ApiError:
            self.storage.remove(key)
            raise

    def remove(self, keys: Sequence[str]) -> None:
        for key in keys:
            self.storage.remove(key)

    def erase(self, procedure_id: str) -> None:
        with self.database.erasing(procedure_id) as connection:
            TombstoneRow.erase_procedure(connection, procedure_id)
        self.storage.remove(procedure_id)

    def check(self) -> None:
        """Raise an outage error unless both the storage and the database accept a write."""
        self.storage.check()
        with self.database.writing(_CHECK_ID) as connection:
            connection.execute(sa.insert(TombstoneRow), {"procedure_id": _CHECK_ID})
            connection.execute(sa.delete(TombstoneRow).filter_by(procedure_id=_CHECK_ID))


def open_part(
    connection: sa.Connection, procedure_id: str, number: int, offset_bytes: int = 0
) -> tuple[PartWriter, list[str]]:
    """Take over a part and truncate it at the offset. Also return the keys of unused objects."""
    writer = PartWriter(procedure_id, number, uuid.uuid4().hex, offset_bytes)
    connection.execute(sa.delete(PartRow).where(_where_part(writer)))
    connection.execute(
        sa.insert(PartRow).values(
            procedure_id=procedure_id,
            number=number,
            writer=writer.token,
            stored_bytes=offset_bytes,
            is_complete=False,
        )
    )
    return writer, _truncate_part(connection, writer)


def update_part(connection: sa.Connection, writer: PartWriter, **values: object) -> None:
    connection.execute(sa.update(PartRow).where(_where_part(writer)), values)


def fetch_parts(connection: sa.Connection, procedure_id: str) -> Sequence[PartRow]:
    query = sa.select(PartRow).where(PartRow.procedure_id == procedure_id).order_by(PartRow.number)
    return fetch_all(connection, query)


def update(connection: sa.Connection, procedure_id: str, **values: object) -> None:
    connection.execute(
        sa.update(RecordingRow).where(RecordingRow.procedure_id == procedure_id), values
    )


def discard(connection: sa.Connection, procedure_id: str) -> list[str]:
    """Delete the rows of a recording. Return the keys of its objects, for the caller to remove."""
    keys = connection.scalars(sa.select(ChunkRow.key).where(ChunkRow.procedure_id == procedure_id))
    unused = list(keys)
    for table in (ChunkRow, PartRow, RecordingRow):
        connection.execute(sa.delete(table).filter_by(procedure_id=procedure_id))
    return unused


def cache_name(description: str) -> str:
    """Return a name for a cached picture or video, from a description of all its inputs."""
    return hashlib.sha256(description.encode()).hexdigest()[:32]


def _fetch_recording(connection: sa.Connection, procedure_id: str) -> RecordingRow | None:
    query = sa.select(RecordingRow).where(RecordingRow.procedure_id == procedure_id)
    row = fetch_first(connection, query)
    if row is None and TombstoneRow.exists(connection, procedure_id):
        raise no_such_procedure()
    return row


def _where_part(writer: PartWriter) -> sa.ColumnElement[bool]:
    return (PartRow.procedure_id == writer.procedure_id) & (PartRow.number == writer.part)


def _truncate_part(connection: sa.Connection, writer: PartWriter) -> list[str]:
    """Drop the part's bytes from the writer's offset onward. Return the keys of unused objects."""
    is_in_part = (ChunkRow.procedure_id == writer.procedure_id) & (ChunkRow.part == writer.part)
    beyond = sa.delete(ChunkRow).where(is_in_part, ChunkRow.offset_bytes >= writer.offset_bytes)
    unused = list(connection.scalars(beyond.returning(ChunkRow.key)))
    room_bytes = writer.offset_bytes - ChunkRow.offset_bytes
    across = sa.update(ChunkRow).where(is_in_part, ChunkRow.size_bytes > room_bytes)
    connection.execute(across.values(size_bytes=room_bytes))
    return unused


def _silent_seconds(row: RecordingRow) -> float | None:
    """The time since a live recording's last frame, if its input is open but has dropped out."""
    heard_epoch_seconds, now = row.heard_epoch_seconds or 0.0, time.time()
    if row.state != RecordingState.RECEIVING or now - heard_epoch_seconds <= _MIN_DROPOUT_SECONDS:
        return None
    # A camera's frames are timed by this clock. Of a sender's, only the time of storing is known.
    last_frame_seconds = row.last_frame_seconds if row.kind == RecordingKind.CAPTURE else None
    return round(now - (last_frame_seconds or heard_epoch_seconds), 3)
