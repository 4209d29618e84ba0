"""Prints for the commands: results to standard output, progress and errors to standard error."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from endoparse.analysis import OnProgress
from endoparse.errors import RefusedError
from endoparse.export.view import wording
from endoparse.export.view.advice import Advice
from endoparse.export.view.report_view import build_view
from endoparse.report import Report
from endoparse.timecode import format_seconds

# Markup is off, or Rich would interpret brackets and colons in file names.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_LOG_EVERY_SECONDS = 10


def printable(path: Path | str) -> str:
    """The text as one printable line, whatever bytes a file's name holds."""
    text = os.fsencode(path).decode(errors="replace")
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


def print_error(message: str) -> None:
    _err.print(f"endoparse: {printable(message)}", style="red")


def print_note(message: str) -> None:
    _err.print(message, style="dim")


def megabytes(size_bytes: float) -> str:
    return f"{size_bytes / 1e6:,.0f} MB"


def _video_length(seconds: float) -> str:
    return f"{format_seconds(seconds)} of video"


def print_json(path: Path, fields: dict[str, Any]) -> None:
    print(json.dumps({"path": str(path), **fields}), flush=True)


def print_refusal(path: Path, refusal: RefusedError, *, as_json: bool) -> None:
    print_error(f"{path}: {refusal}")
    if as_json:
        print_json(path, {"error": {"cause": refusal.cause, "message": refusal.message}})


@contextmanager
def progress(
    title: str, format_amount: Callable[[float], str] = _video_length
) -> Iterator[OnProgress]:
    """Show a progress bar. If standard error is not a terminal, print a line every 10 s instead."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("left"),
        console=_err,
        transient=True,
        redirect_stdout=False,
        disable=not _err.is_terminal,
    )
    task = bar.add_task(title, total=None)
    logged_at = time.monotonic()

    def update(done: float, total: float | None) -> None:
        nonlocal logged_at
        bar.update(task, completed=done, total=total)
        if bar.disable and time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at, left_seconds = time.monotonic(), bar.tasks[0].time_remaining
            left = f", about {format_seconds(left_seconds)} left" if left_seconds else ""
            _err.print(f"{title}: {format_amount(done)} done{left}")

    with bar:
        yield update


def print_summary(
    name: str, report: Report, files: list[Path], advice: Advice | None = None
) -> None:
    view, length = build_view(report, advice=advice), format_seconds(report.duration_seconds)
    out.print(f"{name}: {wording.PROCEDURE_TITLES[report.procedure]}, {length}", style="bold")
    for line in view.warnings:
        out.print(f"  {line.text}", style="yellow")
    if view.headlines:
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        for measure in view.headlines:
            table.add_row(measure.title, measure.value_with_reason)
            for other in measure.beneath:
                table.add_row(f"  {other.title}", other.value, style="dim")
        out.print(table)
    if view.cecum_advice:
        out.print(f"  {view.cecum_advice}")
    for finding in view.findings.as_lines() if view.findings else ():
        out.print(f"  {printable(finding)}")
    out.print(f"  Model {report.model.name}: {report.model.validation}", style="dim")
    others = ", ".join(printable(file.name) for file in files[1:])
    out.print(f"  Report: {printable(files[0])} (and {others})")
