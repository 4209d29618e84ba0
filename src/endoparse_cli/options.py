"""Options that several commands share, and their checks. A bad one exits with status 2."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from endoparse.errors import RefusedError
from endoparse.timecode import parse_seconds
from endoparse.timeline.labels import Procedure
from endoparse_cli.terminal import complain

ProcedureOption = Annotated[
    Procedure, typer.Option("--procedure", case_sensitive=False, help="Which exam this is.")
]
ModelOption = Annotated[
    str, typer.Option("--model", metavar="DIR", help="A bundle's folder, or starter or phantom.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object a line for each input, and no more.")
]


def time_option(name: str, help_text: str) -> Any:
    return typer.Option(name, parser=_time, metavar="M:SS", help=help_text, show_default=False)


def _time(text: str) -> float:
    try:
        return parse_seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


@contextmanager
def checking_the_call() -> Iterator[None]:
    """Turn a problem with the options, the settings or the bundle into one line."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        setting = f"ENDOPARSE_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        complain(setting + first["msg"].removeprefix("Value error, "))
    except (ValueError, RefusedError) as error:
        complain(str(error))
    except OSError as error:
        complain(f"cannot write to {error.filename}: {error.strerror}")
    else:
        return
    raise typer.Exit(2)
