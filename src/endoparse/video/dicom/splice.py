"""A source made of stretches of another, with bytes of its own between them."""

import io
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

from endoparse.video.files.source import PieceReader, Source

# Bytes as they are, or where in the other source to find them.
Piece: TypeAlias = bytes | range


def splice(source: Source, pieces: Sequence[Piece]) -> Source:
    """Unlike `Source.joined`, this opens the source once, though there may be a piece a frame."""
    starts = [0, *accumulate(map(len, pieces))]
    return Source(starts[-1], lambda: io.BufferedReader(_Spliced(source.open(), pieces, starts)))


class _Spliced(PieceReader):
    def __init__(self, file: io.BufferedIOBase, pieces: Sequence[Piece], starts: list[int]) -> None:
        super().__init__(starts, file)
        self._pieces = pieces

    def _read_piece(self, number: int, offset: int, buffer: memoryview) -> int:
        wanted = self._pieces[number][offset : offset + len(buffer)]
        if isinstance(wanted, range):
            self._file.seek(wanted.start)
            return self._file.readinto(buffer)
        buffer[: len(wanted)] = wanted
        return len(wanted)
