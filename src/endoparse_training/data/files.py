"""Finds data files, and identifies them by their content."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from endoparse.errors import RefusedError
from endoparse_training.errors import TrainingError

_FINGERPRINT_BYTES = 2**20


@contextmanager
def errors_naming_file(path: Path) -> Iterator[None]:
    """Add the path to any error, because a data set may have thousands of files."""
    try:
        yield
    except RefusedError as refusal:
        raise TrainingError(f"{path}: {refusal}") from refusal
    except OSError as error:
        raise TrainingError(f"{path} cannot be read: {error.strerror}") from error


def compute_fingerprint(path: Path) -> str:
    """A hash of the file's size and both ends. It survives renaming and reveals no patient."""
    with errors_naming_file(path), path.open("rb") as file:
        size_bytes = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(b"%d " % size_bytes + file.read(_FINGERPRINT_BYTES))
        file.seek(max(file.tell(), size_bytes - _FINGERPRINT_BYTES))
        digest.update(file.read())
    return digest.hexdigest()[:20]


def find_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Search recursively, following links and skipping hidden files. The result is sorted."""
    if not folder.is_dir():
        raise TrainingError(f"{folder} is not a folder")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        wanted = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
        found += [Path(parent, name) for name in wanted]
    return sorted(found)
