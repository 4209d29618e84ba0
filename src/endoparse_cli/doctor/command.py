"""`endoparse doctor`, which runs the checks and prints their results."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from endoparse_cli import terminal
from endoparse_cli.server.serve import ServiceName


def doctor(
    names: Annotated[
        list[ServiceName] | None,
        typer.Argument(metavar="[SERVICE]...", help="A cluster's services. Omit for `serve`."),
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The data folder of `serve`.")
    ] = None,
    timeout_seconds: Annotated[
        float, typer.Option(metavar="N", min=1, max=3600, help="How long to wait for answers.")
    ] = 30,
) -> None:
    """Check the settings and everything that a server depends on, and say how to fix each fault.

    It changes nothing and sends nothing to a destination. A fault gives exit status 1.
    """
    # This import takes a second, so it is here where --help does not wait for it.
    from endoparse_cli.doctor.checks import run_checks

    # The client libraries' log lines would interrupt the results, and could quote a secret.
    logging.disable()
    who = ", ".join(names) if names else "serve (in a cluster, name the service)"
    terminal.out.print(f"Checking for {who}", style="bold")
    is_healthy = True
    for subject, result in run_checks(names or [], data_dir, timeout_seconds):
        mark, style = ("FAULT", "red") if result.fix else ("ok", None)
        terminal.out.print(f"{mark:<6}{subject:<13}{result.text}", style=style)
        if result.fix:
            terminal.out.print(f"{'':<6}{'fix':<13}{result.fix}")
            is_healthy = False
    raise typer.Exit(0 if is_healthy else 1)
