"""`endoparse analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.analysis import Analyzer, Request
from endoparse.cohort.guidelines import DEFAULT_GUIDELINE, Guideline
from endoparse.context import Context
from endoparse.errors import RefusedError
from endoparse.export.codes import Vocabulary
from endoparse.models.bundle import DEFAULT_BUNDLE
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements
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
from endoparse_cli.context_file import load_context
from endoparse_cli.local.analyze_folder import analyze_folder, match_batch, show_matches
from endoparse_cli.local.folder_summary import FolderSummary
from endoparse_cli.local.report_writer import Exam, ReportWriter
from endoparse_cli.options import (
    AlteredAnatomyOption,
    ContextOption,
    FormatsOption,
    FromOption,
    JoinOption,
    JsonOption,
    ModelOption,
    OutOption,
    ToOption,
    exit_on_usage_error,
    group_recordings,
    time_option,
    time_range,
)
from endoparse_cli.report_files import prepare_folder


def analyze(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO|FOLDER...", readable=False)],
    procedure: Annotated[
        Procedure | None,
        typer.Option(
            case_sensitive=False,
            help="The type of procedure. In a folder, colonoscopy unless the list says otherwise.",
        ),
    ] = None,
    list_path: ListOption = None,
    lesions_path: LesionsOption = None,
    dry_run: DryRunOption = False,
    guideline: Annotated[
        Guideline, typer.Option(case_sensitive=False, help="The targets in a folder's summary.")
    ] = DEFAULT_GUIDELINE,
    out: OutOption = Path("reports"),
    as_json: JsonOption = False,
    model: ModelOption = DEFAULT_BUNDLE,
    join: JoinOption = False,
    from_seconds: FromOption = None,
    to_seconds: ToOption = None,
    cecum_at_seconds: Annotated[
        float | None, time_option("--cecum-at", "When the cecum was first reached.")
    ] = None,
    cecum_until_seconds: Annotated[
        float | None, time_option("--cecum-until", "When the cecum was last left.")
    ] = None,
    entry_seconds: Annotated[
        float | None,
        time_option(
            "--entry-at", "The time of entry, if not on the video. May be negative.", signed=True
        ),
    ] = None,
    exit_seconds: Annotated[
        float | None, time_option("--exit-at", "The time of exit, if not on the video.")
    ] = None,
    same_exam: Annotated[
        bool,
        typer.Option("--same-exam", help="Treat it as one exam, though the endoscope came out."),
    ] = False,
    altered_anatomy: AlteredAnatomyOption = False,
    formats: FormatsOption = None,
    context_file: ContextOption = None,
) -> None:
    """Analyse videos, and write a report of each. A folder also gets a summary."""
    single_recording_options = {
        "--cecum-at": cecum_at_seconds,
        "--entry-at": entry_seconds,
        "--exit-at": exit_seconds,
        "--same-exam": same_exam or None,
        "--context": context_file,
    }
    if is_bulk(videos, list_path, lesions_path, dry_run):
        others = {"--join": join, "--from": from_seconds, "--to": to_seconds}
        others |= {"--cecum-until": cecum_until_seconds, "--altered-anatomy": altered_anatomy}
        with exit_on_usage_error():
            refuse_single_options(single_recording_options | others)
            batch = Batch.from_paths(videos, list_path, lesions_path)
            require_videos(batch, videos)
            matched = match_batch(batch, procedure or Procedure.COLONOSCOPY)
        if dry_run:
            raise typer.Exit(0 if show_matches(matched, as_json=as_json) else 1)
        with exit_on_usage_error():
            writer = ReportWriter(load_analyzer(model), out)
            summary = FolderSummary(out, guideline, filter(None, (list_path, lesions_path)))
        is_done = analyze_folder(batch, matched, writer, summary, formats or (), as_json=as_json)
        raise typer.Exit(0 if is_done else 1)
    with exit_on_usage_error():
        if procedure is None:
            raise ValueError("give --procedure colonoscopy or --procedure egd")
        recordings = group_recordings(videos, join, single_recording_options)
        context = load_context(context_file) if context_file else Context()
        statements = Statements(
            cecum_at_seconds=cecum_at_seconds,
            cecum_until_seconds=cecum_until_seconds,
            altered_anatomy=altered_anatomy,
            entry_seconds=entry_seconds,
            exit_seconds=exit_seconds,
            same_exam=same_exam,
        )
        request = Request(procedure, *time_range(from_seconds, to_seconds), statements)
        writer = ReportWriter(load_analyzer(model), out)
        prepare_folder(out)
    exams = [Exam(parts, request, context, extra_formats=formats or ()) for parts in recordings]
    done = [analyze_and_save(exam, writer, as_json=as_json) for exam in exams]
    raise typer.Exit(0 if all(done) else 1)


def load_analyzer(model: str) -> Analyzer:
    # Load the site's codes too, so that a mistake in them shows before the long analysis.
    Vocabulary()
    return Analyzer(model)


def analyze_and_save(exam: Exam, writer: ReportWriter, *, as_json: bool = False) -> bool:
    """Analyse one recording, save its report and print the outcome. False if there is no report."""
    video = exam.parts[0]
    try:
        report, _, files = writer.write(exam, video.stem)
    except RefusedError as refusal:
        terminal.print_refusal(video, refusal, as_json=as_json)
        return False
    if as_json:
        terminal.print_json(video, report.model_dump(mode="json"))
    else:
        terminal.print_summary(terminal.printable(video.name), report, files, exam.advice)
    return True
