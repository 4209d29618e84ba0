"""Measures the zeros at the end of a file that a recorder has preallocated but not yet filled."""

import os
from bisect import bisect_left
from pathlib import Path

_BLOCK_BYTES = 4096


def padding_bytes(path: Path) -> int:
    """Rounded down to whole blocks. A binary search takes a few dozen small reads at any size."""
    with path.open("rb", buffering=0) as file:
        size_bytes = file.seek(0, os.SEEK_END)

        def has_content(blocks_from_end: int) -> bool:
            file.seek(size_bytes - (blocks_from_end + 1) * _BLOCK_BYTES)
            return any(file.read(_BLOCK_BYTES))

        blocks = range(size_bytes // _BLOCK_BYTES)
        if not blocks or has_content(0):
            return 0
        return _BLOCK_BYTES * bisect_left(blocks, True, key=has_content)
