"""Reading a stored recording's chunks as the video that they make."""

import io
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import groupby

from pydantic import TypeAdapter

from endoparse.settings import Settings
from endoparse.video.files.opening import Probe, probe_recording
from endoparse.video.files.recording import Excerpt, Piece, Recording
from endoparse.video.files.source import Source
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingKind, RecordingRow
from endoparse_runtime.persistence.object_storage import Storage

EXCERPT = TypeAdapter(Excerpt)


class Stored:
    """A recording as it stood when it was looked up. Use it as a context manager."""

    def __init__(
        self,
        row: RecordingRow,
        part_rows: Sequence[PartRow],
        chunk_rows: Sequence[ChunkRow],
        storage: Storage,
    ) -> None:
        self.row, self.part_rows, self.chunk_rows = row, part_rows, chunk_rows
        self._storage = storage
        self._fault: Exception | None = None
        # An MP4's index and its frames may be in different chunks.
        self._content = lru_cache(2)(self._fetch)
        self.parts = [
            Source.joined([Source(c.size_bytes, partial(self._open, c.key)) for c in group])
            for _, group in groupby(chunk_rows, key=lambda chunk: chunk.part)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        """A decoder process gets the rows, and reads the chunks itself."""
        return Stored, (self.row, self.part_rows, self.chunk_rows, self._storage)

    @property
    def is_excerpt(self) -> bool:
        """Whether it holds only its own stretch of a longer recording."""
        return any(part.excerpt for part in self.part_rows)

    @property
    def is_as_uploaded(self) -> bool:
        return self.row.kind == RecordingKind.UPLOAD and not self.is_excerpt

    def probe(self, settings: Settings) -> Probe:
        """For an upload."""
        counters = [part.counter for part in self.part_rows]
        return probe_recording(self.parts or [Source.joined([])], counters, settings)

    def recording(self, settings: Settings) -> Recording:
        if self.is_as_uploaded:
            probe = self.probe(settings)
            return probe.recording(self.row.stream_ranks or probe.find_stream_ranks())
        if not self.is_excerpt:
            return Recording(tuple(map(Piece, self.parts)), None, settings)
        excerpts = [EXCERPT.validate_python(part.excerpt) for part in self.part_rows]
        pieces = (Piece(s, excerpt=e) for s, e in zip(self.parts, excerpts, strict=True))
        return Recording(tuple(pieces), excerpts[-1].end_seconds, settings)

    def check(self) -> None:
        """To a decoder, a read that failed looks like damage. Call this before trusting it."""
        if self._fault:
            raise self._fault

    def __enter__(self) -> "Stored":
        return self

    def __exit__(self, *_: object) -> None:
        self._content.cache_clear()
        self.check()

    def _open(self, key: str) -> io.BytesIO:
        try:
            return io.BytesIO(self._content(key))
        except ApiError as error:
            self._fault = error
            return io.BytesIO()

    def _fetch(self, key: str) -> bytes:
        self.check()
        if (content := self._storage.get(key)) is None:
            message = "part of the recording is missing from the storage"
            raise ApiError(ErrorReason.RECORDING_LOST, message)
        return content
