"""`endoparse backfill`."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Annotated
from uuid import UUID

import typer

from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.client.connection import poll_pauses_seconds
from endoparse_api.resources.features import Backfill, BackfillState
from endoparse_api.resources.procedures import State
from endoparse_cli import terminal
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.options import exit_on_usage_error

_MADE, _ERASED, _FAILED = "made", "skipped: erased meanwhile", "failed"
_UNCHANGED = {
    BackfillState.STORED: "had features already",
    BackfillState.EXPIRED: "skipped: the recording has expired",
    BackfillState.SPLIT: "skipped: split into other procedures",
    BackfillState.NOT_ANALYSED: "skipped: no report",
}


def backfill(
    server: ServerOption,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The server's bundle whose encoder to run. By default, each procedure's own "
            "bundle, or the default bundle if that has no features.",
        ),
    ] = None,
    jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many recordings to decode at once.")
    ] = 2,
) -> None:
    """Make features for the stored procedures that have none. No report changes."""
    counts: Counter[str] = Counter()
    with exit_on_usage_error(), open_client(server) as client:
        try:
            ids = [each.id for each in client.procedures(state=State.COMPLETED)]
            with terminal.progress("Backfill", lambda count: f"{count:.0f} of {len(ids)}") as show:
                for outcome in _backfill_all(client, ids, model, jobs):
                    counts[outcome] += 1
                    show(counts.total(), len(ids))
        except ApiError as error:
            terminal.print_error(str(error))
            raise typer.Exit(1) from error
        except KeyboardInterrupt:
            terminal.print_note("Stopped. Run the same command again to continue.")
            raise
        finally:
            if counts:
                _print_counts(counts, len(ids))
    if not ids:
        terminal.out.print("The server has no analysed procedures")
    raise typer.Exit(1 if counts[_FAILED] else 0)


def _backfill_all(client: Client, ids: list[UUID], model: str | None, jobs: int) -> Iterator[str]:
    """Yield each procedure's outcome. Few run at once, so that new uploads do not wait long."""
    # The oldest is last, and goes first, because its recording is the next to expire.
    waiting, pauses_seconds = list(ids), poll_pauses_seconds()
    running: list[UUID] = []
    while waiting or running:
        if waiting and len(running) < jobs:
            due = [waiting.pop()]
        else:
            time.sleep(next(pauses_seconds))
            due = list(running)
        for procedure_id in due:
            is_running = procedure_id in running
            outcome = _advance(client, procedure_id, model, is_running=is_running)
            if outcome is None and not is_running:
                running.append(procedure_id)
            elif outcome is not None:
                running = [each for each in running if each != procedure_id]
                yield outcome


def _advance(
    client: Client, procedure_id: UUID, model: str | None, *, is_running: bool
) -> str | None:
    """Start or check one backfill. Return its outcome, or None while it is running."""
    found: Backfill | None = None
    try:
        if is_running:
            found = client.get_backfill(procedure_id, model)
        # Features are still missing if an analysis with another encoder took the backfill's place.
        if found is None or found.state is BackfillState.MISSING:
            found = client.start_backfill(procedure_id, model)
    except ApiError as error:
        if error.reason is ErrorReason.NOT_FOUND:
            return _ERASED
        # The bundle may suit only the other procedure type. Any other error would only repeat.
        if error.reason is not ErrorReason.INVALID_ARGUMENT:
            raise
        terminal.print_error(f"procedure {procedure_id}: {error}")
        return _FAILED
    if found.error:
        terminal.print_error(f"procedure {procedure_id}: {found.error.message}")
        return _FAILED
    if is_running and found.state is BackfillState.STORED:
        return _MADE
    return _UNCHANGED.get(found.state)


def _print_counts(counts: Counter[str], total: int) -> None:
    terminal.out.print(f"Made features for {counts[_MADE]} of {total} procedures")
    for outcome, count in counts.items():
        if outcome != _MADE:
            terminal.out.print(f"  {count} {outcome}")
