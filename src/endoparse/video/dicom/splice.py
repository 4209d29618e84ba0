"""A source made of stretches of another, with bytes of its own between them."""

import io
import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from endoparse.video.source import Source

# Bytes as they are, or where in the other source to find them.
Piece: TypeAlias = bytes | range


def splice(source: Source, pieces: Sequence[Piece]) -> Source:
    """Unlike `Source.joined`, this opens the source once, though there may be a piece a frame."""
    starts = [0, *accumulate(map(len, pieces))]
    return Source(starts[-1], lambda: io.BufferedReader(_Spliced(source.open(), pieces, starts)))


class _Spliced(io.RawIOBase):
    def __init__(self, file: io.BufferedIOBase, pieces: Sequence[Piece], starts: list[int]) -> None:
        self._file, self._pieces, self._starts, self._at = file, pieces, starts, 0

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._starts[-1]:
            return 0
        number = bisect_right(self._starts, self._at) - 1
        offset = self._at - self._starts[number]
        wanted = self._pieces[number][offset : offset + len(buffer)]
        if isinstance(wanted, range):
            self._file.seek(wanted.start)
            wanted = self._file.read(len(wanted))
        buffer[: len(wanted)] = wanted
        self._at += len(wanted)
        return len(wanted)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._starts[-1])[whence])
        return self._at

    def close(self) -> None:
        self._file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
