"""Disk space set aside for SQLite, which must write before it can erase anything."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

# The free space that any one transaction starts with, for as long as the reserve lasts.
HEADROOM_BYTES = 2**20
_ERASURE_BYTES = 4 * 2**20
# The rest lets people list procedures, and so find one to erase: each look is audited.
_RESERVE_BYTES = _ERASURE_BYTES + 2 * HEADROOM_BYTES


class DiskReserve:
    """A file that holds nothing, and is shortened when the disk is full."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def refill(self) -> None:
        """Takes back what was released, once the disk has room for it."""
        with self._lock, suppress(OSError):
            missing_bytes = _RESERVE_BYTES - self._size_bytes()
            if 0 < missing_bytes < self._free_bytes() - _ERASURE_BYTES:
                with self._path.open("ab") as file:
                    # A file system that compresses would set no space aside for zeros.
                    file.write(os.urandom(missing_bytes))

    def release_for_writing(self) -> None:
        self._release(HEADROOM_BYTES, kept_bytes=_ERASURE_BYTES)

    def release_for_erasure(self) -> None:
        self._release(_ERASURE_BYTES, kept_bytes=0)

    def _release(self, wanted_bytes: int, kept_bytes: int) -> None:
        # If this fails, the transaction that follows fails too, and says why.
        with self._lock, suppress(OSError):
            lacking_bytes = wanted_bytes - self._free_bytes()
            if lacking_bytes > 0 and (size_bytes := self._size_bytes()) > kept_bytes:
                os.truncate(self._path, max(kept_bytes, size_bytes - lacking_bytes))

    def _size_bytes(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free
