"""Names a report's files, so that no earlier report is overwritten, and writes them."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from endoparse.errors import Cause, RefusedError
from endoparse.export.formats import Format

# The folder inside `--out` in which the commands keep what they need for a later run.
STATE_FOLDER = ".endoparse"
# The summary of a folder has this name, so no report may take it.
SUMMARY_STEM = "summary"
# A file name may have 255 bytes. This leaves room for a number and a suffix.
_MAX_STEM_BYTES = 230


def prepare_folder(folder: Path) -> None:
    """Create the folder and test that it is writable, before a long analysis depends on it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder):
        pass


def with_default_formats(extra_formats: Collection[Format]) -> list[Format]:
    return list(dict.fromkeys((Format.HTML, Format.JSON, *extra_formats)))


def report_path(folder: Path, stem: str, format: Format) -> Path:
    return folder / f"{stem}{format.suffix}"


def save_files(contents: Mapping[Format, bytes], video: Path, folder: Path) -> list[Path]:
    """Save a report under a free name."""
    stem = reserve_stem(folder, video.stem)
    with refusing_if_unwritable(folder):
        for format, content in contents.items():
            write_whole(report_path(folder, stem, format), content)
    return [report_path(folder, stem, format) for format in contents]


def reserve_stem(folder: Path, wanted: str) -> str:
    """Reserve a name that is free in every format, so that two patients' files never share it.

    A taken name gets a number, as recorders reuse names.
    """
    wanted = os.fsencode(wanted)[:_MAX_STEM_BYTES].decode(errors="ignore") or "report"
    with refusing_if_unwritable(folder):
        for number in count(2 if wanted.lower() == SUMMARY_STEM else 1):
            stem = wanted if number == 1 else f"{wanted}-{number}"
            if not any(os.path.lexists(report_path(folder, stem, each)) for each in Format):
                with suppress(FileExistsError):
                    report_path(folder, stem, Format.HTML).touch(exist_ok=False)
                    break
    return stem


def write_whole(path: Path, content: bytes) -> None:
    """A reader, or the run after a crash, finds the old content or the new, and never a part."""
    unfinished = path.with_name(f".{uuid4().hex}.tmp")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def refusing_if_unwritable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"its report cannot be written to {folder}: {error.strerror}"
        raise RefusedError(Cause.UNWRITABLE_REPORT, message) from error
