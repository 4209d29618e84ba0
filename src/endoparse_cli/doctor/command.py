"""The command, and what it prints."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from endoparse_cli import terminal
from endoparse_cli.server.serve import ServiceName


def doctor(
    names: Annotated[
        list[ServiceName] | None,
        typer.Argument(metavar="[SERVICE]...", help="Those of a cluster. With none, `serve`."),
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="As given to `serve`.")
    ] = None,
    timeout_seconds: Annotated[
        float, typer.Option(metavar="N", min=1, max=3600, help="How long to wait for answers.")
    ] = 30,
) -> None:
    """Check the settings and whatever a server depends on, and say how to mend each fault.

    It changes nothing, and sends nothing to a destination. Exit status is 1 if there is a fault.
    """
    # The servers take a second to import, which no other command should wait for.
    from endoparse_cli.doctor.checks import run_checks

    # The clients' own complaints would come between the lines, and may quote a setting.
    logging.disable()
    who = ", ".join(names) if names else "serve (in a cluster, name the service)"
    terminal.out.print(f"Checking for {who}", style="bold")
    is_healthy = True
    for subject, finding in run_checks(names or [], data_dir, timeout_seconds):
        mark, style = ("FAULT", "red") if finding.fix else ("ok", None)
        terminal.out.print(f"{mark:<6}{subject:<13}{finding.text}", style=style)
        if finding.fix:
            terminal.out.print(f"{'':<6}{'fix':<13}{finding.fix}")
            is_healthy = False
    raise typer.Exit(0 if is_healthy else 1)
