"""`endoparse analyze` for a folder or a list."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from filelock import FileLock, Timeout

from endoparse.errors import Cause
from endoparse.export.formats import Format
from endoparse.export.view.report_view import build_view
from endoparse.lists.listed import ListEntry, MatchedList
from endoparse.lists.matching import match_list
from endoparse.timeline.labels import Procedure
from endoparse_cli import terminal
from endoparse_cli.bulk import Batch, entry_name, print_entry, print_remarks
from endoparse_cli.local.advice import LIST_ADVICE
from endoparse_cli.local.folder_run import FolderRun, Outcome
from endoparse_cli.local.folder_summary import FolderSummary
from endoparse_cli.local.report_writer import ReportWriter
from endoparse_cli.options import exit_on_usage_error
from endoparse_cli.report_files import STATE_FOLDER, prepare_folder


def match_batch(batch: Batch, procedure: Procedure) -> MatchedList:
    """Without a server, a row whose video is missing has a problem."""
    if batch.lesions_file and not batch.list_file:
        raise ValueError("--lesions needs --list")
    matched = match_list(
        batch.videos,
        batch.list_file,
        batch.lesions_file,
        procedure=procedure,
        video_seconds=lambda _, parts: batch.video_seconds(parts),
    )
    if matched.has_only_lesions:
        raise ValueError("--list names a table of lesions; give it as --lesions, with the exams")
    entries = [
        entry.model_copy(update={"problem": f"{entry.place}: no video is called {entry.video}"})
        if not (entry.parts or entry.problem)
        else entry
        for entry in matched.entries
    ]
    problems = (*batch.problems, *matched.problems)
    return matched.model_copy(update={"entries": tuple(entries), "problems": problems})


def show_matches(matched: MatchedList, *, as_json: bool) -> bool:
    """The dry run. False if any row cannot be used."""
    for entry in matched.entries:
        print_entry(entry, as_json=as_json)
    print_remarks(matched.unlisted_videos, matched.problems, matched.notes)
    usable = sum(not each.problem for each in matched.entries)
    terminal.print_note(f"{usable} of {len(matched.entries)} exams can be analysed.")
    return usable == len(matched.entries) and not matched.problems


def analyze_folder(
    batch: Batch,
    matched: MatchedList,
    writer: ReportWriter,
    summary: FolderSummary,
    formats: Collection[Format],
    *,
    as_json: bool,
) -> bool:
    """False if any row or video has no report."""
    out = writer.reports.out
    with ExitStack() as stack:
        with exit_on_usage_error():
            prepare_folder(out / STATE_FOLDER)
            try:
                stack.enter_context(FileLock(out / STATE_FOLDER / "lock", blocking=False))
            except Timeout:
                raise ValueError(f"another run is writing to {out}; wait for it to end") from None
        bad_rows = [each.problem for each in matched.entries if each.problem]
        print_remarks(matched.unlisted_videos, [*bad_rows, *matched.problems], matched.notes)
        run = FolderRun(batch, matched.entries, writer, formats)
        by_entry: dict[int, Outcome] = {}
        with exit_on_usage_error():
            for outcome in stack.enter_context(closing(run.outcomes())):
                by_entry[id(outcome.entry)] = outcome
                count = f"{len(by_entry)}/{len(matched.entries) - len(bad_rows)}"
                _print_outcome(outcome, count, batch, as_json)
            outcomes = [by_entry[id(entry)] for entry in matched.entries]
            copies = list(_describe_copies(outcomes, run))
            remarks = [*_describe_left_out(outcomes, matched), *copies, *matched.notes]
            summary.write([each for each in outcomes if each.entry.parts], remarks)
    for remark in copies:
        terminal.print_note(remark)
    if run.removed_count:
        terminal.print_note(
            f"Earlier reports that this list outdates, removed: {run.removed_count}"
        )
    reported = sum(bool(each.written) for each in outcomes)
    if not as_json:
        terminal.out.print(f"{reported} of {len(outcomes)} exams have a report.", style="bold")
        terminal.out.print(
            terminal.printable(f"Summary: {summary.page} (and {summary.table.name})")
        )
    return reported == len(outcomes) and not matched.problems


def _print_outcome(outcome: Outcome, count: str, batch: Batch, as_json: bool) -> None:
    entry, written, refusal = outcome.entry, outcome.written, outcome.refusal
    path = batch.videos[entry.parts[0]] if entry.parts else Path(entry_name(entry))
    if refusal and refusal.cause is not Cause.BAD_LIST:
        terminal.print_error(f"{_place(entry)}: {refusal}")
    if as_json and refusal:
        terminal.print_json(path, {"error": {"cause": refusal.cause, "message": refusal.message}})
    elif as_json and written:
        terminal.print_json(path, written.report.model_dump(mode="json"))
    elif written:
        note = " (unchanged)" if outcome.is_unchanged else ""
        line = f"{count} {entry_name(entry)}: {written.files[0]}{note}"
        terminal.out.print(terminal.printable(line))
        if written.report.problem:
            for warning in build_view(written.report, advice=LIST_ADVICE).warnings:
                terminal.out.print(f"  {warning.text}", style="yellow")


def _place(entry: ListEntry) -> str:
    return entry_name(entry) + (f" ({entry.place})" if entry.place else "")


def _describe_left_out(outcomes: Sequence[Outcome], matched: MatchedList) -> Iterator[str]:
    for entry, refusal in ((each.entry, each.refusal) for each in outcomes if each.refusal):
        why = entry.problem or f"{_place(entry)}: {refusal}"
        effect = "It counts as an unmeasured exam" if entry.parts else "It is not counted"
        yield f"{why}. {effect}."
    yield from (f"{problem}. It is not counted." for problem in matched.problems)
    yield from (f"{name} has no row, and is not counted." for name in matched.unlisted_videos)


def _describe_copies(outcomes: Sequence[Outcome], run: FolderRun) -> Iterator[str]:
    for entry, first in ((each.entry, each.copy_of) for each in outcomes if each.copy_of):
        text = f"{entry_name(entry)} is a copy of {entry_name(first)}, and is not counted again."
        if run.is_patient_in_doubt(entry):
            text += " Their rows name different patients, so one of the reports is wrong."
        yield text
