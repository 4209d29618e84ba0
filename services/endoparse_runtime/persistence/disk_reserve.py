"""Disk space set aside for SQLite, which needs free space even to delete rows."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

# Every write transaction starts with this much free space, until the reserve runs out.
HEADROOM_BYTES = 2**20
_ERASURE_BYTES = 4 * 2**20
# The extra room lets people list procedures to find one to erase. Listing writes audit records.
_RESERVE_BYTES = _ERASURE_BYTES + 2 * HEADROOM_BYTES


class DiskReserve:
    """A filler file, which is truncated to free space when the disk is full."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def refill(self) -> None:
        """Grow the file to its full size, if the disk has room."""
        with self._lock, suppress(OSError):
            missing_bytes = _RESERVE_BYTES - self._size_bytes()
            if 0 < missing_bytes < self._free_bytes() - _ERASURE_BYTES:
                with self._path.open("ab") as file:
                    # Random bytes, because zeros would take no space on a compressing file system.
                    file.write(os.urandom(missing_bytes))

    def release_for_writing(self) -> None:
        self._release(HEADROOM_BYTES, kept_bytes=_ERASURE_BYTES)

    def release_for_erasure(self) -> None:
        self._release(_ERASURE_BYTES, kept_bytes=0)

    def _release(self, wanted_bytes: int, kept_bytes: int) -> None:
        # Errors are ignored here, because the next transaction fails too and reports the cause.
        with self._lock, suppress(OSError):
            lacking_bytes = wanted_bytes - self._free_bytes()
            if lacking_bytes > 0 and (size_bytes := self._size_bytes()) > kept_bytes:
                os.truncate(self._path, max(kept_bytes, size_bytes - lacking_bytes))

    def _size_bytes(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free
