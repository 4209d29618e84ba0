"""Options, error handling and tables that `train` and `evaluate` share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from endoparse.errors import RefusedError
from endoparse_cli import terminal
from endoparse_training.errors import TrainingError


def data_option(help_text: str, metavar: str = "DIR") -> Any:
    return typer.Option(metavar=metavar, help=help_text, rich_help_panel="Data", show_default=False)


VideosOption = Annotated[
    list[Path] | None, data_option("Annotations: video,start,end,label. May be repeated.", "CSV")
]
StillsOption = Annotated[
    list[Path] | None, data_option("Stills in a folder for each label. May be repeated.")
]
HyperKvasirOption = Annotated[Path | None, data_option("HyperKvasir's labelled images.")]
GastroVisionOption = Annotated[Path | None, data_option("GastroVision.")]
GastroHunOption = Annotated[Path | None, data_option("GastroHUN's labelled images.")]
RealColonOption = Annotated[Path | None, data_option("REAL-Colon's frames and their labels.")]
StarterStillsOption = Annotated[Path | None, data_option("The starter bundle's own stills.")]
EvaluationsOption = Annotated[
    Path, typer.Option(metavar="DIR", help="Where the scores and their page go.")
]


@contextmanager
def requiring_train_extra() -> Iterator[None]:
    """Wraps imports of `endoparse_training`, and tells the user to install torch if they fail."""
    try:
        yield
    except ModuleNotFoundError as error:
        terminal.print_error(
            f"this command needs {error.name}; install endoparse with its train extra, "
            "as in: pip install '.[train]'"
        )
        raise typer.Exit(2) from error


@contextmanager
def exiting_on_failure() -> Iterator[None]:
    """Reports a bad file or a full disk in one line, and exits with status 1."""
    try:
        yield
    except (TrainingError, RefusedError, OSError) as error:
        terminal.print_error(str(error))
        raise typer.Exit(1) from error


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headings, box=None, padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(*row)
    terminal.out.print(table)


def print_summary(parts: Iterable[str | list[tuple[str, ...]]], page: Path) -> None:
    """Each part is a line, or a table whose first row is its headings."""
    for part in parts:
        if isinstance(part, str):
            terminal.out.print(part)
        else:
            print_table(part[0], part[1:])
    terminal.out.print(f"Scores: {terminal.printable(page)} (and .json)")
