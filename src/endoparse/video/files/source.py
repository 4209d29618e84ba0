"""Where a video's bytes come from: a file, or several byte ranges that are read as one."""

import io
import os
import stat
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from endoparse.errors import Cause, RefusedError


@dataclass(frozen=True)
class Source:
    size_bytes: int
    # Each call gives a new seekable reader.
    open: Callable[[], io.BufferedIOBase]

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            status = path.stat()
        except OSError as error:
            raise unreadable_error(error) from error
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise RefusedError(Cause.UNREADABLE_FILE, f"this is {what}, not a video file")
        return cls(status.st_size, lambda: path.open("rb"))

    @classmethod
    def joined(cls, sources: Sequence["Source"]) -> Self:
        size_bytes = sum(source.size_bytes for source in sources)
        return cls(size_bytes, lambda: io.BufferedReader(_EndToEnd(sources)))

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(4096)


def unreadable_error(error: OSError) -> RefusedError:
    return RefusedError(Cause.UNREADABLE_FILE, f"cannot be read: {error.strerror}")


class ChunkReader(io.RawIOBase):
    """Reads chunks as one seekable file. `starts` has each chunk's offset, then the total size."""

    def __init__(self, starts: Sequence[int], file: io.BufferedIOBase) -> None:
        self._starts, self._file, self._position = starts, file, 0

    @abstractmethod
    def _read_chunk(self, number: int, offset: int, buffer: memoryview) -> int: ...

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = (0, self._position, self._starts[-1])
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        number = bisect_right(self._starts, self._position) - 1
        within = memoryview(buffer)[: self._starts[number + 1] - self._position]
        count = self._read_chunk(number, self._position - self._starts[number], within)
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _EndToEnd(ChunkReader):
    """Reads sources end to end. It opens one at a time, as there may be thousands."""

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__([0, *accumulate(source.size_bytes for source in sources)], io.BytesIO())
        self._sources, self._open_number = sources, -1

    def _read_chunk(self, number: int, offset: int, buffer: memoryview) -> int:
        if number != self._open_number:
            file = self._sources[number].open()
            self._file.close()
            self._file, self._open_number = file, number
        self._file.seek(offset)
        return self._file.readinto(buffer)
