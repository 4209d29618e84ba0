"""Lists a folder's files and detects changes by polling, as a network share sends no events."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from endoparse.lists.video_names import is_wanted
from endoparse_connectors.padding import padding_bytes


class FileSnapshot(NamedTuple):
    """The properties of a file that change while a recorder writes to it."""

    size_bytes: int
    modified_ns: int
    # A recorder that fills a preallocated file does not change its size, and on a network share
    # often not its modification time either. Only the padding shrinks.
    padding_bytes: int

    @classmethod
    def from_file(cls, path: Path, earlier: Self | None = None) -> Self:
        """If the file still matches an `earlier` snapshot with no padding, it is not opened."""
        status = path.stat()
        unpadded = cls(status.st_size, status.st_mtime_ns, 0)
        if unpadded == earlier:
            return unpadded
        return unpadded._replace(padding_bytes=padding_bytes(path))


def find_candidates(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Search all subfolders. Links are skipped, or anyone who writes here could expose any file."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if is_wanted(name))
        for name in sorted(filter(is_wanted, names)):
            try:
                if stat.S_ISREG((path := Path(parent, name)).lstat().st_mode):
                    yield path
            except OSError as error:
                on_error(error)
