"""Polls the status of watched procedures, with one query for all of a replica's watchers."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse_report.room.presses import StoredPresses
from endoparse_report.tables import FindingsRow, ProcedureRow
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.supervisor import Supervisor


class ProcedureStatus(NamedTuple):
    id: str
    run_number: int
    state: str
    error: dict[str, Any] | None
    latest_revision: int | None
    # The latest live findings, and their time in the recording.
    findings: bytes | None
    findings_at_ms: int | None
    # The time in the recording at which the findings last changed.
    changed_at_ms: int | None
    cecum_presses: StoredPresses


_STATUSES = sa.select(
    ProcedureRow.id,
    ProcedureRow.run_number,
    ProcedureRow.state,
    ProcedureRow.error,
    ProcedureRow.latest_revision,
    ProcedureRow.findings,
    ProcedureRow.findings_at_ms,
    sa.select(sa.func.max(FindingsRow.at_ms))
    .where(FindingsRow.procedure_id == ProcedureRow.id)
    .scalar_subquery(),
    ProcedureRow.cecum_presses,
)
# Polling finds changes made by other replicas. This replica's own findings trigger a poll at once.
_POLL_SECONDS = 0.2
_CHECK_CALLER_SECONDS = 0.5


@dataclass(eq=False)
class _Watcher:
    procedure_id: str
    # None once the procedure has been erased.
    status: ProcedureStatus | None = None
    has_changed: threading.Event = field(default_factory=threading.Event)


class StatusPoller:
    def __init__(self, database: Database, supervisor: Supervisor) -> None:
        self._database, self._supervisor = database, supervisor
        self._watchers: set[_Watcher] = set()
        self._is_due = threading.Event()

    def follow(self, procedure_id: str, is_wanted: Callable[[], bool]) -> Iterator[ProcedureStatus]:
        """Yield the status now and after each change. A slow reader gets only the latest."""
        watcher = _Watcher(procedure_id)
        self._watchers.add(watcher)
        self._is_due.set()
        try:
            while is_wanted():
                if watcher.has_changed.wait(_CHECK_CALLER_SECONDS):
                    watcher.has_changed.clear()
                    if (status := watcher.status) is None:
                        raise no_such_procedure()
                    yield status
                self._supervisor.pause()
        finally:
            self._watchers.discard(watcher)

    def notify(self, procedure_ids: Iterable[str]) -> None:
        """Poll at once if any of these procedures is being watched."""
        if {each.procedure_id for each in list(self._watchers)}.intersection(procedure_ids):
            self._is_due.set()

    def poll(self) -> None:
        self._is_due.wait(_POLL_SECONDS)
        self._is_due.clear()
        if not (watchers := list(self._watchers)):
            return
        query = _STATUSES.where(ProcedureRow.id.in_({each.procedure_id for each in watchers}))
        with self._database.reading() as connection:
            statuses = {row[0]: ProcedureStatus(*row) for row in connection.execute(query)}
        for watcher in watchers:
            status = statuses.get(watcher.procedure_id)
            if status is None or status != watcher.status:
                watcher.status = status
                watcher.has_changed.set()
