"""The zeros at the end of a file for which a recorder has set room aside."""

import os
from bisect import bisect_left
from pathlib import Path

_BLOCK_BYTES = 4096


def padding_bytes(path: Path) -> int:
    """To the block below. It takes a few dozen small reads, however large the file."""
    with path.open("rb", buffering=0) as file:
        size_bytes = file.seek(0, os.SEEK_END)

        def has_content(blocks_from_end: int) -> bool:
            file.seek(size_bytes - (blocks_from_end + 1) * _BLOCK_BYTES)
            return any(file.read(_BLOCK_BYTES))

        blocks = range(size_bytes // _BLOCK_BYTES)
        if not blocks or has_content(0):
            return 0
        return _BLOCK_BYTES * bisect_left(blocks, True, key=has_content)
