"""Looking at a folder. It is polled, as a network share tells of no changes."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from endoparse_connectors.padding import padding_bytes

# Hidden files, and the bins and thumbnails of Windows and of file servers.
_HIDDEN_PREFIXES = (".", "~", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle")
_TEMPORARY_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".temp", "~")
# Anything else is tried: DICOM files often have no suffix, and a refusal is at least logged.
_COMPANION_SUFFIXES = (
    *(".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".wav"),
    *(".csv", ".db", ".ini", ".json", ".log", ".pdf", ".txt", ".xml"),
)


class Look(NamedTuple):
    """What changes while a file is written."""

    size_bytes: int
    modified_ns: int
    # A recorder that fills room set aside changes no size, and on a share often no time either.
    padding_bytes: int

    @classmethod
    def at(cls, path: Path, earlier: Self | None = None) -> Self:
        """With `earlier`, a finished file is not opened again."""
        status = path.stat()
        unpadded = cls(status.st_size, status.st_mtime_ns, 0)
        if unpadded == earlier:
            return unpadded
        return unpadded._replace(padding_bytes=padding_bytes(path))


def candidates_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """At any depth. Links are not followed: whoever writes here must not reach other files."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if _is_wanted(name))
        for name in sorted(filter(_is_wanted, names)):
            try:
                if stat.S_ISREG((path := Path(parent, name)).lstat().st_mode):
                    yield path
            except OSError as error:
                on_error(error)


def _is_wanted(name: str) -> bool:
    has_unwanted_suffix = name.lower().endswith(_TEMPORARY_SUFFIXES + _COMPANION_SUFFIXES)
    return not (name.startswith(_HIDDEN_PREFIXES) or has_unwanted_suffix)
