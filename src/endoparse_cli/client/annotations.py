"""`endoparse annotations`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError
from endoparse_cli import terminal
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.options import exit_on_usage_error
from endoparse_connectors.annotations.export import Summary, export
from endoparse_connectors.annotations.folder import ExportFolder


def annotations(
    server: ServerOption,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an earlier export to update.")
    ],
) -> None:
    """Export signed reviews as videos and CSV files, for train and evaluate."""

    def on_video(number: int, count: int) -> None:
        terminal.print_note(f"Downloading video {number} of {count}")

    with exit_on_usage_error(), open_client(server) as client:
        folder = ExportFolder(out)
        try:
            summary = export(client, folder, on_video)
        except OSError as error:
            terminal.print_error(f"cannot write to {error.filename or out}: {error.strerror}")
            raise typer.Exit(1) from error
        except ApiError as error:
            terminal.print_error(str(error))
            raise typer.Exit(1) from error
    _print_counts(summary)
    _print_commands(summary, out)
    for procedure_id, failure in summary.failures.items():
        terminal.print_error(f"procedure {procedure_id} is left out: {failure}")
    raise typer.Exit(1 if summary.failures else 0)


def _print_counts(summary: Summary) -> None:
    exported = sum(len(table.videos) for table in summary.tables)
    changes = f"{summary.downloaded} downloaded, {summary.removed} removed"
    lines = [
        f"Exported {exported} of {summary.signed} signed procedures ({changes})",
        *(f"  {len(table.videos)} in {table.file_name}" for table in summary.tables),
        *(f"  {count} skipped: {reason}" for reason, count in summary.skipped.items()),
    ]
    if count := summary.without_patient:
        lines.append(f"  {count} with no patient id, so each counts as a separate patient")
    terminal.out.print("\n".join(lines))


def _print_commands(summary: Summary, out: Path) -> None:
    for procedure in Procedure:
        files = [out / table.file_name for table in summary.tables if table.procedure is procedure]
        if files:
            videos = " ".join(f"--videos {shlex.quote(terminal.printable(f))}" for f in files)
            terminal.out.print(f"\nendoparse evaluate --procedure {procedure} {videos}")
            terminal.out.print(f"endoparse train --procedure {procedure} {videos}")
