"""`endoparse demo`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.analysis import Analyzer, Request
from endoparse.phantom.script import random_script
from endoparse.phantom.video import write_phantom
from endoparse.timeline.labels import Procedure
from endoparse_cli import terminal
from endoparse_cli.analyze import report_on
from endoparse_cli.options import ProcedureOption, checking_the_call
from endoparse_cli.report_files import prepare_folder


def demo(
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the video and its report go.")
    ] = Path("reports"),
) -> None:
    """Draw a test video and analyse it. This shows the workflow, not accuracy."""
    with checking_the_call():
        analyzer = Analyzer("phantom")
        prepare_folder(out)
    video = out / f"phantom-{procedure}.mp4"
    terminal.out.print(f"Drawing a test video: {terminal.printable(video)}")
    # The EGD misses some sites, so that its map has blind spots to show.
    write_phantom(random_script(procedure, 1, thorough=procedure is Procedure.COLONOSCOPY), video)
    raise typer.Exit(0 if report_on([video], analyzer, Request(procedure), out) else 1)
