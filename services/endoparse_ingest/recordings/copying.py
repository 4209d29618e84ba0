"""Giving one exam of a longer recording a copy that holds its own stretch, and nothing else.

The other exams of that recording can then be erased for good.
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
from endoparse.video.files.excerpts import copy_stretch
from endoparse.video.files.recording import Excerpt
from endoparse.video.samples.from_recording import first_sample
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_reader import EXCERPT, Stored
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingRow, RecordingState
from endoparse_runtime.errors import is_outage
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.object_storage import CHUNK_BYTES, Storage

_log = logging.getLogger(__name__)


class _Written(NamedTuple):
    excerpt: Excerpt
    # Each chunk's key and size.
    chunks: list[tuple[str, int]]


def copy_own_stretch(
    shelf: RecordingStore, decoders: DecoderPool, source_id: str, run: Run, settings: Settings
) -> None:
    """It may be called again. If no copy can be made, the job then reports that there is none."""
    procedure_id = run.procedure_id
    # A procedure that has the whole recording already is trimmed in place.
    has_recording = bool(shelf.describe(procedure_id).kind)
    try:
        with shelf.open(procedure_id if has_recording else source_id) as stored:
            if not (has_recording and stored.is_excerpt):
                _copy(shelf, decoders, stored, run, settings)
    except (ApiError, RefusedError) as error:
        if is_outage(error):
            raise
        _log.warning(
            "cannot copy the part's own stretch: %s", error, extra=procedure_extra(procedure_id)
        )
    else:
        shelf.remove([f"{procedure_id}/parts"])


def _copy(
    shelf: RecordingStore, decoders: DecoderPool, stored: Stored, run: Run, settings: Settings
) -> None:
    procedure_id = run.procedure_id
    folder = f"{procedure_id}/excerpts/{uuid.uuid4().hex}"
    _, start_seconds = first_sample(run.from_seconds, run.sample_rate_hz)
    span = Span(start_seconds, run.to_seconds if run.HasField("to_seconds") else math.inf)
    try:
        (written,) = decoders.stream(_write, stored, span, shelf.storage, folder, settings)
    except Exception:
        with suppress(ApiError):
            shelf.remove([folder])
        raise
    try:
        with shelf.changing(procedure_id) as (connection, row):
            is_copied = any(part.excerpt for part in shelving.parts_of(connection, procedure_id))
            if is_copied or (row and row.state == RecordingState.EXPIRED):
                raise ApiError(ErrorReason.SUPERSEDED, "the copy is no longer needed")
            _replace_rows(connection, procedure_id, stored.row, written)
    except ApiError as error:
        # After an outage the rows may be there, and the objects have to stay.
        if not error.is_outage:
            shelf.remove([folder])
        raise


def _replace_rows(
    connection: sa.Connection, procedure_id: str, source: RecordingRow, written: list[_Written]
) -> None:
    shelving.discard(connection, procedure_id)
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


def _write(
    stored: Stored, span: Span, storage: Storage, folder: str, settings: Settings
) -> Iterator[list[_Written]]:
    """Yields once. It is a stream because it is long, and must not hold up the short calls."""
    files: list[_ChunkWriter] = []

    def new_file() -> _ChunkWriter:
        if files:
            files[-1].store()
        files.append(_ChunkWriter(storage, f"{folder}/{len(files) + 1:04}"))
        return files[-1]

    copied = copy_stretch(stored.recording(settings), *span, new_file)
    if files:
        files[-1].store()
    yield [_Written(excerpt, file.chunks) for excerpt, file in copied]


class _ChunkWriter(io.RawIOBase):
    """A file whose bytes go to the storage, a chunk at a time."""

    def __init__(self, storage: Storage, folder: str) -> None:
        self.chunks: list[tuple[str, int]] = []
        self._storage, self._folder = storage, folder
        self._held, self._offset_bytes = bytearray(), 0

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._held += content
        if len(self._held) >= CHUNK_BYTES:
            self.store()
        return len(content)

    def store(self) -> None:
        if self._held:
            key = f"{self._folder}/{self._offset_bytes:013}"
            self._storage.put(key, bytes(self._held))
            self.chunks.append((key, len(self._held)))
            self._offset_bytes += len(self._held)
            self._held.clear()
