"""Saves a report's files under a free name, so that no earlier report is overwritten."""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from endoparse.analysis import Analysis
from endoparse.context import Context
from endoparse.dates import now
from endoparse.errors import Cause, RefusedError
from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse_cli.local.advice import COMMAND_LINE_ADVICE
from endoparse_cli.terminal import printable

# A file name may have 255 bytes. This leaves room for a number and a suffix.
_MAX_STEM_BYTES = 230


def prepare_folder(folder: Path) -> None:
    """Create the folder and test that it is writable, before a long analysis depends on it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder):
        pass


def save_report(
    analysis: Analysis,
    context: Context,
    parts: list[Path],
    folder: Path,
    extra_formats: Collection[Format],
) -> list[Path]:
    # The command keeps no history, so every report gets a new id and is its own first revision.
    document = Document(
        report=analysis.report,
        context=context,
        procedure_id=str(uuid4()),
        revision=1,
        issued_at=now(),
    )
    options = Options(
        source=" + ".join(printable(part.name) for part in parts), advice=COMMAND_LINE_ADVICE
    )
    pictures = analysis.pictures()
    contents = {
        each: render(each, document, pictures, options)
        for each in with_default_formats(extra_formats)
    }
    return save_files(contents, parts[0], folder)


def with_default_formats(extra_formats: Collection[Format]) -> list[Format]:
    return list(dict.fromkeys((Format.HTML, Format.JSON, *extra_formats)))


def save_files(contents: Mapping[Format, bytes], video: Path, folder: Path) -> list[Path]:
    """Name the files after the video. A taken name gets a number, as recorders reuse names."""
    stem = os.fsencode(video.stem)[:_MAX_STEM_BYTES].decode(errors="ignore") or "report"
    try:
        page = _reserve_name(folder, stem)
        paths = [page.with_suffix(each.suffix) for each in contents]
        for path, content in zip(paths, contents.values(), strict=True):
            path.write_bytes(content)
    except OSError as error:
        message = f"its report cannot be written to {folder}: {error.strerror}"
        raise RefusedError(Cause.UNWRITABLE_REPORT, message) from error
    return paths


def _reserve_name(folder: Path, stem: str) -> Path:
    """Reserve a name that is free in every format, so that two patients' files never share it."""
    for number in count(1):
        page = folder / (f"{stem}.html" if number == 1 else f"{stem}-{number}.html")
        if not any(os.path.lexists(page.with_suffix(each.suffix)) for each in Format):
            with suppress(FileExistsError):
                page.touch(exist_ok=False)
                break
    return page
