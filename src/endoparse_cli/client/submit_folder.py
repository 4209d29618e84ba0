"""`endoparse submit` for a folder or a list. The server decides what each row changes."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

import typer

from endoparse.errors import Cause, RefusedError
from endoparse.export.formats import Format
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.video.files.opening import open_recording
from endoparse.video.files.source import Source, unreadable_error
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.client.lists import fingerprint_file
from endoparse_api.resources.lists import ListOutcome, OfferedVideo, PlannedEntry
from endoparse_api.resources.procedures import State
from endoparse_cli import terminal
from endoparse_cli.bulk import Batch, entry_name, print_entry, print_remarks
from endoparse_cli.client.downloads import Downloads
from endoparse_cli.client.warnings import find_warnings
from endoparse_cli.report_files import with_default_formats

# After one of these, every later video would fail in the same way.
_FATAL_REASONS = (ErrorReason.UNAVAILABLE, ErrorReason.UNAUTHENTICATED)


class FolderSubmission:
    """It keeps no state of its own, so any machine can resume a run or correct its list."""

    def __init__(
        self, client: Client, batch: Batch, procedure: Procedure, *, overwrite: bool, as_json: bool
    ) -> None:
        self._client, self._batch = client, batch
        self._overwrite, self._as_json = overwrite, as_json
        self._problems = list(batch.problems)
        try:
            self._plan = client.match_list(
                self._offer_videos(),
                batch.list_file,
                batch.lesions_file,
                procedure=procedure,
                overwrite=overwrite,
            )
        except ApiError as error:
            terminal.print_error(error.message)
            raise typer.Exit(2 if error.reason is ErrorReason.BAD_LIST else 1) from error
        self._problems += self._plan.problems
        self._changes: dict[object, tuple[str, ...]] = {}

    def show_plan(self) -> bool:
        """The dry run. False if any row cannot be applied whole."""
        entries = self._plan.entries
        for each in entries:
            print_entry(each.entry, _describe_plan(each), as_json=self._as_json)
        print_remarks(self._plan.unlisted_videos, self._problems, self._plan.notes)
        return not (self._problems or any(e.entry.problem or e.outcome.held for e in entries))

    def submit(self, model: str | None, out: Path, formats: Collection[Format]) -> bool:
        """Send everything first, so that the server analyses while the later videos are sent."""
        entries, downloads = self._plan.entries, Downloads(out)
        for each in filter(lambda each: each.entry.problem, entries):
            self._print_failure(each, RefusedError(Cause.BAD_LIST, each.entry.problem or ""))
        print_remarks(self._plan.unlisted_videos, self._problems, self._plan.notes)
        usable = [each for each in entries if not each.entry.problem]
        sent = [each for each in usable if self._attempt(each, lambda e: self._send(e, model))]
        done = [
            each
            for each in sent
            if self._attempt(each, lambda e: self._finish(e, downloads, formats))
        ]
        if self._batch.has_table:
            # A row that failed half way may have changed the patient, and not the saved report.
            finished = {each.procedure_id for each in done}
            for each in usable:
                if each.procedure_id not in finished and "patient" in each.outcome.changes:
                    downloads.discard_outdated(self._client, str(each.procedure_id))
        if not self._as_json:
            terminal.out.print(f"{len(done)} of {len(entries)} exams are up to date.", style="bold")
        return len(done) == len(entries) and not self._problems

    def _offer_videos(self) -> Iterator[OfferedVideo]:
        for name, path in self._batch.videos.items():
            try:
                Source.from_file(path)
                fingerprint = fingerprint_file(path)
            except RefusedError as error:
                self._problems.append(f"{name}: {error}")
            except OSError as error:
                self._problems.append(f"{name}: {unreadable_error(error)}")
            else:
                seconds = self._batch.video_seconds([name]) if self._batch.has_table else None
                yield OfferedVideo(path=name, fingerprint=fingerprint, duration_seconds=seconds)

    def _attempt(self, planned: PlannedEntry, step: Callable[[PlannedEntry], bool]) -> bool:
        try:
            return step(planned)
        except OSError as error:
            self._print_failure(planned, unreadable_error(error))
        except (ApiError, RefusedError) as error:
            self._print_failure(planned, error)
            if isinstance(error, ApiError) and error.reason in _FATAL_REASONS:
                terminal.print_note("Run the same command again to resume.")
                raise typer.Exit(1) from error
        return False

    def _send(self, planned: PlannedEntry, model: str | None) -> bool:
        entry, procedure_id = planned.entry, str(planned.procedure_id)
        paths = self._batch.paths(entry.parts)
        if planned.state is None:
            # Check the files first, or an empty procedure would stay on the server.
            open_recording(paths, Settings())
            self._create(planned, model)
        if self._batch.has_table:
            self._changes[planned.procedure_id] = self._apply(planned).changes
        elif planned.state is None:
            # This only lets a later list find the procedure by its video's name.
            with suppress(ApiError):
                self._apply(planned)
        if planned.state in (None, State.CREATED):
            if self._client.recording(procedure_id).state == "accepted":
                return True
            if not paths:
                raise RefusedError(Cause.UNREADABLE_FILE, "its video has yet to be sent")
            title = f"{entry_name(entry)}, sending"
            with terminal.progress(title, terminal.megabytes) as on_progress:
                self._client.upload(procedure_id, paths, on_progress)
            terminal.print_note(f"{entry_name(entry)}: sent as procedure {procedure_id}")
        return True

    def _create(self, planned: PlannedEntry, model: str | None) -> None:
        fields = planned.entry.model_dump(include={"procedure", "from_seconds", "to_seconds"})
        try:
            self._client.create(id=planned.procedure_id, model=model, **fields)
        except ApiError as error:
            # Another run has just created it.
            if error.reason is not ErrorReason.ALREADY_EXISTS:
                raise

    def _apply(self, planned: PlannedEntry) -> ListOutcome:
        return self._client.apply_list_entry(planned, overwrite=self._overwrite)

    def _finish(
        self, planned: PlannedEntry, downloads: Downloads, formats: Collection[Format]
    ) -> bool:
        name, procedure_id = entry_name(planned.entry), str(planned.procedure_id)
        with terminal.progress(name) as on_progress:
            procedure = self._client.wait(procedure_id, on_progress)
        held = planned.outcome.held
        if self._batch.has_table and planned.state is not State.COMPLETED:
            # Only now can the server check the row's times against the video.
            held = self._apply(planned).held
            procedure = self._client.get(procedure_id)
        changes = self._changes.get(planned.procedure_id, ()) if planned.state else ()
        page = downloads.save(
            self._client,
            procedure,
            self._batch.report_stem(planned.entry),
            with_default_formats(formats),
        )
        for warning in find_warnings(procedure):
            terminal.print_note(f"{name}: {warning}")
        if procedure.latest_revision != procedure.report_revision:
            terminal.print_note(f"{name}: it has a draft, which counts once it is signed")
        if held:
            terminal.print_error(f"{name}: {_describe_held(held)}")
        if self._as_json:
            fields = procedure.model_dump(mode="json", include={"id", "duplicate_of", "match"})
            report = json.loads(page.with_suffix(".json").read_bytes())
            fields |= {"changes": changes, "held": held}
            terminal.print_json(self._path(planned), fields | report)
        else:
            note = f" (changed: {', '.join(changes)})" if changes else ""
            terminal.out.print(terminal.printable(f"{name}: {page}{note}"))
        return not held

    def _path(self, planned: PlannedEntry) -> Path:
        return next(iter(self._batch.paths(planned.entry.parts)), Path(entry_name(planned.entry)))

    def _print_failure(self, planned: PlannedEntry, error: ApiError | RefusedError) -> None:
        entry = planned.entry
        place = f" ({entry.place})" if entry.place else ""
        terminal.print_error(entry.problem or f"{entry_name(entry)}{place}: {error.message}")
        if self._as_json:
            cause = error.reason.lower() if isinstance(error, ApiError) else error.cause
            fields = {"error": {"cause": cause, "message": error.message}}
            terminal.print_json(self._path(planned), fields)


def _describe_plan(planned: PlannedEntry) -> str:
    changes, held = planned.outcome.changes, planned.outcome.held
    steps = []
    if planned.state in (None, State.CREATED):
        steps.append("To be sent")
    if planned.state is State.FAILED:
        steps.append("Its analysis failed")
    if changes:
        steps.append(f"To be changed: {', '.join(changes)}")
    if held:
        steps.append(_describe_held(held).replace("not", "Not", 1))
    return "" if planned.entry.problem else ". ".join(steps or ["Up to date"]) + "."


def _describe_held(held: Collection[str]) -> str:
    return f"not changed without --overwrite: {'; '.join(held)}"
