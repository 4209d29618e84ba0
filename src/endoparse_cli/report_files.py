"""Saving a report without ever replacing another."""

import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from endoparse.analysis import Analysis
from endoparse.errors import Cause, RefusedError
from endoparse.export.html import render_html
from endoparse_cli.terminal import printable

# Leaves room for a number and a suffix within a file system's 255 bytes.
_MAX_STEM_BYTES = 230


def prepare_folder(folder: Path) -> None:
    """Find out before a long analysis, not after it, that its report could not be saved."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder):
        pass


def save_report(analysis: Analysis, parts: list[Path], folder: Path) -> Path:
    """Write `NAME.html` and `NAME.json`, and return the first.

    Recorders give every patient's video the same name, so a name that is taken gets a number.
    """
    source = " + ".join(printable(part.name) for part in parts)
    html = render_html(analysis.report, analysis.pictures(), source)
    stem = os.fsencode(parts[0].stem)[:_MAX_STEM_BYTES].decode(errors="ignore") or "report"
    try:
        page = _claim(folder, stem)
        page.with_suffix(".json").write_text(analysis.report.model_dump_json(indent=1), "utf-8")
        page.write_text(html, "utf-8")
    except OSError as error:
        message = f"its report cannot be written to {folder}: {error.strerror}"
        raise RefusedError(Cause.UNWRITABLE_REPORT, message) from error
    return page


def _claim(folder: Path, stem: str) -> Path:
    for number in count(1):
        page = folder / (f"{stem}.html" if number == 1 else f"{stem}-{number}.html")
        if not page.with_suffix(".json").exists():
            with suppress(FileExistsError):
                page.touch(exist_ok=False)
                break
    return page
