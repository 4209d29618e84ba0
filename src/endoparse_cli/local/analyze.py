"""`endoparse analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.analysis import Analyzer, Request
from endoparse.context import Context
from endoparse.errors import RefusedError
from endoparse.export.codes import Vocabulary
from endoparse.models.bundle import DEFAULT_BUNDLE
from endoparse.timeline.timeline import Statements
from endoparse_cli import terminal
from endoparse_cli.context_file import load_context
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
    ProcedureOption,
    ToOption,
    exit_on_usage_error,
    group_recordings,
    time_option,
    time_range,
)
from endoparse_cli.report_files import prepare_folder


def analyze(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", readable=False)],
    procedure: ProcedureOption,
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
    """Analyse videos, and write an HTML and a JSON report of each."""
    with exit_on_usage_error():
        single_recording_options = {
            "--cecum-at": cecum_at_seconds,
            "--entry-at": entry_seconds,
            "--exit-at": exit_seconds,
            "--same-exam": same_exam or None,
            "--context": context_file,
        }
        recordings = group_recordings(videos, join, single_recording_options)
        context = load_context(context_file) if context_file else Context()
        # Load the site's codes now, so that a mistake in them shows before the long analysis.
        Vocabulary()
        statements = Statements(
            cecum_at_seconds=cecum_at_seconds,
            cecum_until_seconds=cecum_until_seconds,
            altered_anatomy=altered_anatomy,
            entry_seconds=entry_seconds,
            exit_seconds=exit_seconds,
            same_exam=same_exam,
        )
        request = Request(procedure, *time_range(from_seconds, to_seconds), statements)
        analyzer = Analyzer(model)
        prepare_folder(out)
    writer = ReportWriter(analyzer, out)
    exams = [Exam(parts, request, context, extra_formats=formats or ()) for parts in recordings]
    done = [analyze_and_save(exam, writer, as_json=as_json) for exam in exams]
    raise typer.Exit(0 if all(done) else 1)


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
