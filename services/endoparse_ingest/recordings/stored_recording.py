"""Reads the chunks of a stored recording as one video."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby

from pydantic import TypeAdapter

from endoparse.settings import Settings
from endoparse.video.files.opening import Placement, Probe, probe_recording
from endoparse.video.files.recording import Excerpt, Recording, VideoInput
from endoparse.video.files.source import Source
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingKind, RecordingRow
from endoparse_runtime.persistence.object_storage import Storage

EXCERPT = TypeAdapter(Excerpt)
# Chunks are fetched in blocks, so that a picture costs little more than the frames that it needs.
_BLOCK_BYTES = 2 * 2**20
# A file's headers, at both its ends, are read again at each seek.
_CACHED_BLOCKS = 12


def keyframes_key(procedure_id: str) -> str:
    return f"{procedure_id}/keyframes/index.json"


class StoredRecording:
    """A snapshot of a recording's rows, which reads chunks on demand. Use it in a `with` block."""

    def __init__(
        self,
        row: RecordingRow,
        part_rows: Sequence[PartRow],
        chunk_rows: Sequence[ChunkRow],
        storage: Storage,
    ) -> None:
        self.row, self.part_rows, self.chunk_rows = row, part_rows, chunk_rows
        self._storage = storage
        self._read_error: Exception | None = None
        self._cached_fetch = lru_cache(_CACHED_BLOCKS)(self._fetch)
        self.parts = [
            Source.joined([block for chunk in group for block in self._blocks(chunk)])
            for _, group in groupby(chunk_rows, key=lambda chunk: chunk.part)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle only the rows. A decoder process reads the chunks from the storage itself."""
        return StoredRecording, (self.row, self.part_rows, self.chunk_rows, self._storage)

    @property
    def is_excerpt(self) -> bool:
        """Whether the recording is a time range that was copied from a longer one."""
        return any(part.excerpt for part in self.part_rows)

    @property
    def is_as_uploaded(self) -> bool:
        return self.row.kind == RecordingKind.UPLOAD and not self.is_excerpt

    def probe(self, settings: Settings) -> Probe:
        """Check that an upload is video within the limits, and describe its pieces."""
        counters = [part.counter for part in self.part_rows]
        placements = [
            Placement(None if c.continues_timestamps else c.start_seconds, c.follows_unknown_gap)
            for c in Run.FromString(self.row.run or b"").clips
        ]
        return probe_recording(self.parts or [Source.joined([])], counters, settings, placements)

    def recording(self, settings: Settings) -> Recording:
        recording = self._open_inputs(settings)
        if index := self._storage.get(keyframes_key(self.row.procedure_id)):
            recording.keyframes.load(index, recording.layout)
        return recording

    def _open_inputs(self, settings: Settings) -> Recording:
        if self.is_as_uploaded:
            probe = self.probe(settings)
            recording = probe.recording(self.row.stream_ranks or probe.find_stream_ranks())
            return replace(recording, max_shift_seconds=self.row.max_shift_seconds or 0.0)
        if not self.is_excerpt:
            return Recording(tuple(map(VideoInput, self.parts)), None, settings)
        excerpts = [EXCERPT.validate_python(part.excerpt) for part in self.part_rows]
        pieces = (VideoInput(s, excerpt=e) for s, e in zip(self.parts, excerpts, strict=True))
        return Recording(tuple(pieces), excerpts[-1].end_seconds, settings)

    def raise_read_error(self) -> None:
        """Raise any error from the storage. Call this before trusting what was decoded.

        FFmpeg treats a failed read as damaged video, and would carry on with a gap.
        """
        if self._read_error:
            raise self._read_error

    def __enter__(self) -> "StoredRecording":
        return self

    def __exit__(self, *_: object) -> None:
        self._cached_fetch.cache_clear()
        self.raise_read_error()

    def _blocks(self, chunk: ChunkRow) -> Iterator[Source]:
        for start in range(0, chunk.size_bytes, _BLOCK_BYTES):
            block = range(start, min(start + _BLOCK_BYTES, chunk.size_bytes))
            yield Source(len(block), partial(self._open, chunk.key, block))

    def _open(self, key: str, block: range) -> io.BytesIO:
        try:
            return io.BytesIO(self._cached_fetch(key, block))
        except ApiError as error:
            self._read_error = error
            return io.BytesIO()

    def _fetch(self, key: str, block: range) -> bytes:
        self.raise_read_error()
        if (content := self._storage.get(key, block)) is None:
            message = "part of the recording is missing from the storage"
            raise ApiError(ErrorReason.RECORDING_LOST, message)
        return content
