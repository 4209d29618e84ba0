"""`endoparse submit`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from endoparse.errors import RefusedError
from endoparse.export.formats import Format
from endoparse.report import Report
from endoparse.timeline.labels import Procedure
from endoparse.video.files.source import Source, unreadable_error
from endoparse_api import ApiError, Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_cli import terminal
from endoparse_cli.bulk import (
    Batch,
    DryRunOption,
    LesionsOption,
    ListOption,
    is_bulk,
    refuse_single_options,
    require_videos,
)
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.client.submit_folder import FolderSubmission
from endoparse_cli.client.warnings import find_warnings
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
    exit_on_usage_error,
    group_recordings,
)
from endoparse_cli.report_files import prepare_folder, save_files, with_default_formats


def submit(
    server: ServerOption,
    videos: Annotated[
        list[Path] | None, typer.Argument(metavar="VIDEO|FOLDER...", readable=False)
    ] = None,
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    list_path: ListOption = None,
    lesions_path: LesionsOption = None,
    dry_run: DryRunOption = False,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Let a list change signed reports, and what reviewers entered."
        ),
    ] = False,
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
    """Send videos or a list to a server, wait, and save the report of each."""
    videos = videos or []
    if is_bulk(videos, list_path, lesions_path, dry_run):
        others = {"--join": join, "--from": from_seconds, "--to": to_seconds}
        with exit_on_usage_error():
            refuse_single_options(
                others | {"--context": context_file, "--altered-anatomy": altered_anatomy}
            )
            batch = Batch.from_paths(videos, list_path, lesions_path)
            if videos and not batch.has_table:
                require_videos(batch, videos)
            client = open_client(server)
            if not dry_run:
                prepare_folder(out)
        with client:
            run = FolderSubmission(client, batch, procedure, overwrite=overwrite, as_json=as_json)
            is_done = run.show_plan() if dry_run else run.submit(model, out, formats or ())
        raise typer.Exit(0 if is_done else 1)
    with exit_on_usage_error():
        if not videos:
            raise ValueError("give a video, a folder or --list")
        recordings = group_recordings(videos, join, {"--context": context_file})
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
            submit_and_save(client, parts, new, out, as_json=as_json, formats=formats or ())
            for parts in recordings
        ]
    raise typer.Exit(0 if all(done) else 1)


def submit_and_save(
    client: Client,
    parts: list[Path],
    new: NewProcedure,
    out: Path,
    *,
    as_json: bool = False,
    formats: Collection[Format] = (),
) -> bool:
    """Submit one recording, save its report and print the outcome. False if there is no report."""
    name, json_fields = terminal.printable(parts[0].name), {}
    try:
        # Check that the files are readable first, or an empty procedure would stay on the server.
        for part in parts:
            Source.from_file(part).head()
        json_fields["id"] = procedure_id = str(client.create(**dict(new)).id)
        terminal.print_note(f"{name}: procedure {procedure_id}")
        with terminal.progress(f"{name}, sending", terminal.megabytes) as on_progress:
            client.upload(procedure_id, parts, on_progress)
        with terminal.progress(name) as on_progress:
            analysed = client.wait(procedure_id, on_progress)
        json_fields |= analysed.model_dump(mode="json", include={"duplicate_of", "match"})
        for warning in find_warnings(analysed):
            terminal.print_note(f"{name}: {warning}")
        contents = {
            each: client.export(procedure_id, each) for each in with_default_formats(formats)
        }
        files = save_files(contents, parts[0], out)
    except OSError as error:
        return _print_failure(parts[0], unreadable_error(error), json_fields, as_json)
    except (ApiError, RefusedError) as error:
        return _print_failure(parts[0], error, json_fields, as_json)
    report = Report.model_validate_json(contents[Format.JSON])
    if as_json:
        terminal.print_json(parts[0], json_fields | report.model_dump(mode="json"))
    else:
        terminal.print_summary(name, report, files)
    return True


def _print_failure(
    path: Path, error: ApiError | RefusedError, json_fields: dict[str, str], as_json: bool
) -> bool:
    terminal.print_error(f"{path}: {error}")
    if as_json:
        cause = error.reason.lower() if isinstance(error, ApiError) else error.cause
        terminal.print_json(
            path, json_fields | {"error": {"cause": cause, "message": error.message}}
        )
    return False
