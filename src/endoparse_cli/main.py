"""The entry point of the `endoparse` command, which lists its subcommands."""

from importlib.metadata import version
from typing import Annotated, Any

import cv2
import typer
from typer.core import TyperGroup

from endoparse_cli.imports import import_and_freeze

# For each heading in the help: its commands, and the module that defines each.
_MODULES_BY_PANEL = {
    "On this machine": {
        "analyze": "local.analyze",
        "classify": "local.classify",
        "demo": "local.demo",
        "redact": "local.redact",
    },
    "Making a model": {
        "adapt": "training.adapt",
        "train": "training.train",
        "evaluate": "training.evaluate",
    },
    "Running a server": {
        "serve": "server.serve",
        "service": "server.serve",
        "migrate": "server.migrate",
        "doctor": "doctor.command",
    },
    "Using a server": {
        "submit": "client.submit",
        "backfill": "client.backfill",
        "models": "client.models",
        "watch": "client.connectors",
        "receive": "client.connectors",
        "orders": "client.orders",
        "annotations": "client.annotations",
    },
}
_PANELS = {name: panel for panel, modules in _MODULES_BY_PANEL.items() for name in modules}


class _LazyCommands(TyperGroup):
    """Imports only the requested command, as importing all of them adds most of a second."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_PANELS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # For an unknown name, load every command so that Typer can suggest the closest one.
        for name in [cmd_name] if cmd_name in _PANELS else _PANELS:
            module = import_and_freeze(f"endoparse_cli.{_MODULES_BY_PANEL[_PANELS[name]][name]}")
            defined = getattr(module, name)
            if not isinstance(group := defined, typer.Typer):
                group = typer.Typer(add_completion=False)
                group.command()(defined)
            command: Any = typer.main.get_command(group)
            command.rich_help_panel = _PANELS[name]
            self.add_command(command)
        return super().get_command(ctx, cmd_name)


# Typer's own tracebacks can print local variables, which could hold a patient's details.
app = typer.Typer(
    cls=_LazyCommands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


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
    # Turn off OpenCV's threads. The decoder keeps the cores busy, and they would only spin.
    cv2.setNumThreads(0)
