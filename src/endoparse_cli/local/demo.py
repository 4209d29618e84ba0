"""`endoparse demo`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.analysis import Request
from endoparse.phantom.script import random_script
from endoparse.phantom.video import write_phantom
from endoparse.timeline.labels import Procedure
from endoparse_api import Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_cli import terminal
from endoparse_cli.client.connection import SERVER_OPTION, open_client
from endoparse_cli.client.submit import submit_and_save
from endoparse_cli.local.analyze import analyze_and_save, load_analyzer
from endoparse_cli.local.report_writer import Exam, ReportWriter
from endoparse_cli.options import ProcedureOption, exit_on_usage_error
from endoparse_cli.report_files import prepare_folder


def demo(
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the video and its report.")
    ] = Path("reports"),
    server: Annotated[str | None, SERVER_OPTION] = None,
) -> None:
    """Draw a test video and analyse it. This shows the workflow, not accuracy."""
    with exit_on_usage_error():
        backend = open_client(server) if server else load_analyzer("phantom")
        prepare_folder(out)
    video = out / f"phantom-{procedure}.mp4"
    terminal.out.print(f"Drawing a test video: {terminal.printable(video)}")
    # The drawn EGD misses some sites, so that its report has blind spots to show.
    write_phantom(random_script(procedure, 1, thorough=procedure is Procedure.COLONOSCOPY), video)
    if isinstance(backend, Client):
        with backend:
            done = submit_and_save(
                backend, [video], NewProcedure(procedure=procedure, model="phantom"), out
            )
    else:
        done = analyze_and_save(Exam([video], Request(procedure)), ReportWriter(backend, out))
    raise typer.Exit(0 if done else 1)
