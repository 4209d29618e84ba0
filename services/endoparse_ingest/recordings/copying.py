"""Copies one exam's time range out of a longer recording.

The copy holds no frame of the recording's other exams, so those can be erased for good.
"""

import io
import logging
import math
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse.errors import RefusedError
from endoparse.settings import Settings
from endoparse.timeline.spans import Span
from endoparse.video.files.excerpts import copy_excerpt
from endoparse.video.files.recording import Excerpt
from endoparse.video.samples.from_recording import first_sample
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings import recording_store
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.stored_recording import EXCERPT, StoredRecording
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingRow, RecordingState
from endoparse_runtime.errors import is_outage
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.object_storage import CHUNK_BYTES, Storage

_log = logging.getLogger(__name__)


class _CopiedPart(NamedTuple):
    excerpt: Excerpt
    # Each chunk's key and size.
    chunks: list[tuple[str, int]]


def copy_time_range(
    store: RecordingStore, decoders: DecoderPool, source_id: str, run: Run, settings: Settings
) -> None:
    """Give the run's procedure a copy of its time range. A repeated call does nothing.

    If the copy fails, the run's job later reports that the procedure has no recording.
    """
    procedure_id = run.procedure_id
    # A procedure that has the whole recording already is trimmed in place.
    has_recording = bool(store.describe(procedure_id).kind)
    try:
        with store.open(procedure_id if has_recording else source_id) as stored:
            if not (has_recording and stored.is_excerpt):
                _copy(store, decoders, stored, run, settings)
    except (ApiError, RefusedError) as error:
        if is_outage(error):
            raise
        _log.warning(
            "cannot copy the procedure's time range: %s", error, extra=procedure_extra(procedure_id)
        )
    else:
        store.remove([f"{procedure_id}/parts"])


def _copy(
    store: RecordingStore,
    decoders: DecoderPool,
    stored: StoredRecording,
    run: Run,
    settings: Settings,
) -> None:
    procedure_id = run.procedure_id
    folder = f"{procedure_id}/excerpts/{uuid.uuid4().hex}"
    _, start_seconds = first_sample(run.from_seconds, run.sample_rate_hz)
    span = Span(start_seconds, run.to_seconds if run.HasField("to_seconds") else math.inf)
    try:
        (written,) = decoders.stream(_write_copy, stored, span, store.storage, folder, settings)
    except Exception:
        with suppress(ApiError):
            store.remove([folder])
        raise
    try:
        with store.lock(procedure_id) as (connection, row):
            is_copied = any(
                part.excerpt for part in recording_store.fetch_parts(connection, procedure_id)
            )
            if is_copied or (row and row.state == RecordingState.EXPIRED):
                raise ApiError(ErrorReason.SUPERSEDED, "the copy is no longer needed")
            _replace_rows(connection, procedure_id, stored.row, written)
    except ApiError as error:
        # After an outage the rows may have been committed, so their objects must stay.
        if not error.is_outage:
            store.remove([folder])
        raise


def _replace_rows(
    connection: sa.Connection, procedure_id: str, source: RecordingRow, written: list[_CopiedPart]
) -> None:
    recording_store.discard(connection, procedure_id)
    owner = {"procedure_id": procedure_id}
    kept = {"kind": source.kind, "gap_until_seconds": source.gap_until_seconds}
    connection.execute(sa.insert(RecordingRow), owner | kept | {"state": RecordingState.ACCEPTED})
    for number, each in enumerate(written, 1):
        offset_bytes = 0
        for key, size_bytes in each.chunks:
            place = {"part": number, "offset_bytes": offset_bytes, "size_bytes": size_bytes}
            connection.execute(sa.insert(ChunkRow), owner | place | {"key": key})
            offset_bytes += size_bytes
        connection.execute(
            sa.insert(PartRow).values(owner),
            {
                "number": number,
                "writer": "",
                "stored_bytes": offset_bytes,
                "is_complete": True,
                "excerpt": EXCERPT.dump_python(each.excerpt, mode="json"),
            },
        )


def _write_copy(
    stored: StoredRecording, span: Span, storage: Storage, folder: str, settings: Settings
) -> Iterator[list[_CopiedPart]]:
    """Write the copy, and yield once.

    This is a generator so that `DecoderPool.stream` can run it without blocking short calls.
    """
    files: list[_ChunkWriter] = []

    def new_file() -> _ChunkWriter:
        if files:
            files[-1].store_chunk()
        files.append(_ChunkWriter(storage, f"{folder}/{len(files) + 1:04}"))
        return files[-1]

    copied = copy_excerpt(stored.recording(settings), *span, new_file)
    if files:
        files[-1].store_chunk()
    yield [_CopiedPart(excerpt, file.chunks) for excerpt, file in copied]


class _ChunkWriter(io.RawIOBase):
    """A file whose bytes go to the storage, a chunk at a time."""

    def __init__(self, storage: Storage, folder: str) -> None:
        self.chunks: list[tuple[str, int]] = []
        self._storage, self._folder = storage, folder
        self._buffer, self._offset_bytes = bytearray(), 0

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._buffer += content
        if len(self._buffer) >= CHUNK_BYTES:
            self.store_chunk()
        return len(content)

    def store_chunk(self) -> None:
        if self._buffer:
            key = f"{self._folder}/{self._offset_bytes:013}"
            self._storage.put(key, bytes(self._buffer))
            self.chunks.append((key, len(self._buffer)))
            self._offset_bytes += len(self._buffer)
            self._buffer.clear()
