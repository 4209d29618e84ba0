"""Gathers the commands."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import cv2
import typer

from endoparse_cli.analyze import analyze
from endoparse_cli.annotations import annotations
from endoparse_cli.classify import classify
from endoparse_cli.demo import demo
from endoparse_cli.doctor.command import doctor
from endoparse_cli.evaluate import evaluate
from endoparse_cli.intake import receive, watch
from endoparse_cli.migrate import migrate
from endoparse_cli.redact import redact
from endoparse_cli.serve import serve, service
from endoparse_cli.submit import submit
from endoparse_cli.train import train

# Locals in a traceback could hold a patient's details.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "On this machine": (analyze, classify, demo, redact),
    "Making a model": (train, evaluate),
    "Running a server": (serve, service, migrate, doctor),
    "Using a server": (submit, watch, receive, annotations),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"endoparse {version('endoparse')}")
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Turn colonoscopy and upper-GI video into a timeline and a quality report."""
    # The decoder keeps the cores busy. OpenCV's threads would only spin between small jobs.
    cv2.setNumThreads(0)
