"""`endoparse redact`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.analysis import Analyzer, Request
from endoparse.errors import RefusedError
from endoparse.models.bundle import DEFAULT_BUNDLE
from endoparse.redaction.redact import redact as redact_recording
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Procedure
from endoparse_cli import terminal
from endoparse_cli.options import (
    FromOption,
    ModelOption,
    ProcedureOption,
    ToOption,
    exit_on_usage_error,
    time_range,
)


def redact(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False)],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The MP4 file to write. It must not exist.")
    ],
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    model: ModelOption = DEFAULT_BUNDLE,
    from_seconds: FromOption = None,
    to_seconds: ToOption = None,
) -> None:
    """Write a copy for research: inside the body only, cropped, masked and silent."""
    with exit_on_usage_error():
        request = Request(procedure, *time_range(from_seconds, to_seconds))
        analyzer = Analyzer(model)
    try:
        with terminal.progress(terminal.printable(video.name)) as on_progress:
            plan = redact_recording([video], out, analyzer, request, on_progress)
    except RefusedError as refusal:
        terminal.print_refusal(video, refusal, as_json=False)
        raise typer.Exit(1) from None
    kept, whole = map(format_seconds, (plan.kept_seconds, plan.analysed.span.seconds))
    stretches = "one stretch" if len(plan.cuts) == 1 else f"{len(plan.cuts)} stretches"
    terminal.out.print(f"{terminal.printable(out)}: kept {kept} of {whole}, in {stretches}.")
    terminal.out.print("Watch it before you share it: a brief overlay or glimpse can be missed.")
