"""Building a source from byte ranges of another source, with literal bytes between them."""

import io
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

from endoparse.video.files.source import ChunkReader, Source

# Literal bytes, or a range of bytes in the other source.
Chunk: TypeAlias = bytes | range


def splice(source: Source, chunks: Sequence[Chunk]) -> Source:
    """Unlike `Source.joined`, this opens the source only once, however many chunks there are."""
    starts = [0, *accumulate(map(len, chunks))]
    return Source(starts[-1], lambda: io.BufferedReader(_Spliced(source.open(), chunks, starts)))


class _Spliced(ChunkReader):
    def __init__(self, file: io.BufferedIOBase, chunks: Sequence[Chunk], starts: list[int]) -> None:
        super().__init__(starts, file)
        self._chunks = chunks

    def _read_chunk(self, number: int, offset: int, buffer: memoryview) -> int:
        wanted = self._chunks[number][offset : offset + len(buffer)]
        if isinstance(wanted, range):
            self._file.seek(wanted.start)
            return self._file.readinto(buffer)
        buffer[: len(wanted)] = wanted
        return len(wanted)
