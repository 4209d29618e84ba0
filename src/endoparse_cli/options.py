"""Options that several commands share, and their checks. A bad option exits with status 2."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from endoparse.errors import RefusedError
from endoparse.export.formats import Format
from endoparse.timecode import parse_seconds
from endoparse.timeline.labels import Procedure
from endoparse_cli.terminal import print_error

ProcedureOption = Annotated[
    Procedure, typer.Option("--procedure", case_sensitive=False, help="The type of procedure.")
]
ModelOption = Annotated[
    str, typer.Option("--model", metavar="DIR", help="starter, phantom or a bundle's folder.")
]
ServedModelOption = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="A model bundle on the server.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print only JSON, one line for each input.")
]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for reports.")]
JoinOption = Annotated[
    bool, typer.Option("--join", help="The videos are parts of one recording, in order.")
]
AlteredAnatomyOption = Annotated[
    bool, typer.Option("--altered-anatomy", help="The patient may have no cecum, as after surgery.")
]
FormatsOption = Annotated[
    list[Format] | None,
    typer.Option("--format", case_sensitive=False, help="Also write this format. May be repeated."),
]
ContextOption = Annotated[
    Path | None,
    typer.Option("--context", metavar="FILE", help="A JSON file with the patient and the order."),
]


def time_option(name: str, help_text: str, *, signed: bool = False) -> Any:
    parser = _parse_signed_time if signed else _parse_time
    return typer.Option(name, parser=parser, metavar="M:SS", help=help_text, show_default=False)


def _parse_signed_time(text: str) -> float:
    return -_parse_time(text[1:]) if text.startswith("-") else _parse_time(text)


def _parse_time(text: str) -> float:
    try:
        return parse_seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


FromOption = Annotated[float | None, time_option("--from", "Skip the video before this time.")]
ToOption = Annotated[float | None, time_option("--to", "Skip the video after this time.")]


def time_range(from_seconds: float | None, to_seconds: float | None) -> tuple[float, float]:
    return from_seconds or 0, math.inf if to_seconds is None else to_seconds


@contextmanager
def exit_on_usage_error() -> Iterator[None]:
    """Print an error in the options, settings or bundle as one line, and exit with status 2."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else ""
        is_option = error.title == "NewProcedure"
        name = f"--{name}" if is_option else f"ENDOPARSE_{name.upper()}"
        print_error(
            (f"{name}: " if first["loc"] else "") + first["msg"].removeprefix("Value error, ")
        )
    except (ValueError, RefusedError) as error:
        print_error(str(error))
    except OSError as error:
        print_error(f"cannot write to {error.filename}: {error.strerror}")
    else:
        return
    raise typer.Exit(2)


def group_recordings(
    videos: list[Path], join: bool, single_recording_options: Mapping[str, object]
) -> list[list[Path]]:
    """Each recording's files. `single_recording_options` are refused for several recordings."""
    for name, value in single_recording_options.items():
        if value is not None and len(videos) > 1 and not join:
            raise ValueError(f"{name} is for one procedure; give one video, or use --join")
    return [_in_numeric_order(videos)] if join else [[video] for video in videos]


def _in_numeric_order(parts: list[Path]) -> list[Path]:
    """Correct the order in which a shell expands `part*`, which puts part10 before part2."""
    names = [str(part) for part in parts]
    differ_only_in_numbers = len({re.sub(r"[0-9]+", "0", name) for name in names}) == 1
    if not differ_only_in_numbers or names != sorted(names):
        return parts
    return sorted(parts, key=lambda part: [int(n) for n in re.findall(r"[0-9]+", str(part))])
