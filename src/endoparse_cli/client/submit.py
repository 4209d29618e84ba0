"""`endoparse submit`."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

import typer

from endoparse.errors import RefusedError
from endoparse.export.formats import Format
from endoparse.report import Report
from endoparse.timeline.labels import Procedure
from endoparse.video.files.source import Source, unreadable_error
from endoparse_api import ApiError, Client, resources
from endoparse_api.resources import NewProcedure
from endoparse_cli import terminal
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.context_file import load_context
from endoparse_cli.options import (
    AlteredAnatomyOption,
    ContextOption,
    FormatsOption,
    FromOption,
    JoinOption,
    JsonOption,
    OutOption,
    ProcedureOption,
    ServedModelOption,
    ToOption,
    checking_the_call,
    recordings_of,
)
from endoparse_cli.report_files import formats_with, prepare_folder, save_files


def submit(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", readable=False)],
    server: ServerOption,
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    out: OutOption = Path("reports"),
    as_json: JsonOption = False,
    model: ServedModelOption = None,
    join: JoinOption = False,
    from_seconds: FromOption = None,
    to_seconds: ToOption = None,
    altered_anatomy: AlteredAnatomyOption = False,
    formats: FormatsOption = None,
    context_file: ContextOption = None,
) -> None:
    """Send videos to a server, wait, and save the report of each."""
    with checking_the_call():
        recordings = recordings_of(videos, join, {"--context": context_file})
        new = NewProcedure(
            procedure=procedure,
            model=model,
            from_seconds=from_seconds,
            to_seconds=to_seconds,
            altered_anatomy=altered_anatomy,
            **dict(load_context(context_file) if context_file else {}),
        )
        client = open_client(server)
        prepare_folder(out)
    with client:
        done = [
            report_from(client, parts, new, out, as_json=as_json, formats=formats or ())
            for parts in recordings
        ]
    raise typer.Exit(0 if all(done) else 1)


def report_from(
    client: Client,
    parts: list[Path],
    new: NewProcedure,
    out: Path,
    *,
    as_json: bool = False,
    formats: Collection[Format] = (),
) -> bool:
    """Submit one recording, save its report and print the outcome. False if there is no report."""
    name, known = terminal.printable(parts[0].name), {}
    try:
        # Before a procedure is created that no recording would follow.
        for part in parts:
            Source.of_file(part).head()
        known["id"] = procedure_id = str(client.create(**dict(new)).id)
        terminal.note(f"{name}: procedure {procedure_id}")
        with terminal.progress(f"{name}, sending", terminal.megabytes) as on_progress:
            client.upload(procedure_id, parts, on_progress)
        with terminal.progress(name) as on_progress:
            analysed = client.wait(procedure_id, on_progress)
        known |= analysed.model_dump(mode="json", include={"duplicate_of", "match"})
        for remark in _remarks(analysed):
            terminal.note(f"{name}: {remark}")
        contents = {each: client.export(procedure_id, each) for each in formats_with(formats)}
        files = save_files(contents, parts[0], out)
    except OSError as error:
        return _failed(parts[0], unreadable_error(error), known, as_json)
    except (ApiError, RefusedError) as error:
        return _failed(parts[0], error, known, as_json)
    report = Report.model_validate_json(contents[Format.JSON])
    if as_json:
        terminal.print_json(parts[0], known | report.model_dump(mode="json"))
    else:
        terminal.print_summary(name, report, files)
    return True


def _remarks(procedure: resources.ProcedureResource) -> Iterator[str]:
    """What the server knows of this recording, and the report itself does not say."""
    if procedure.conflicts_with:
        yield (
            f"procedure {procedure.conflicts_with} has the same video under another patient, so "
            "nothing is delivered until a reviewer says whose it is"
        )
    elif procedure.match is resources.Match.CONFLICT:
        yield "the video's header contradicts its context, so it waits to be matched"
    if procedure.duplicate_of:
        yield f"it is a duplicate of procedure {procedure.duplicate_of}, which counts in its place"


def _failed(
    path: Path, error: ApiError | RefusedError, known: dict[str, str], as_json: bool
) -> bool:
    terminal.complain(f"{path}: {error}")
    if as_json:
        cause = error.reason.lower() if isinstance(error, ApiError) else error.cause
        terminal.print_json(path, known | {"error": {"cause": cause, "message": error.message}})
    return False
