"""How the watched procedures stand, found by one query for all of a replica's watchers."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse_report.tables import FindingsRow, ProcedureRow
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.supervisor import Supervisor


class Sight(NamedTuple):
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


_SIGHTS = sa.select(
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
)
# For what other replicas store. What this one stores is looked at at once.
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 0.5


@dataclass(eq=False)
class _Watcher:
    procedure_id: str
    # None once it has been erased.
    sight: Sight | None = None
    has_news: threading.Event = field(default_factory=threading.Event)


class Lookout:
    def __init__(self, database: Database, supervisor: Supervisor) -> None:
        self._database, self._supervisor = database, supervisor
        self._watchers: set[_Watcher] = set()
        self._is_due = threading.Event()

    def sights(self, procedure_id: str, is_wanted: Callable[[], bool]) -> Iterator[Sight]:
        """How it stands now, and after each change. A slow reader skips to the latest."""
        watcher = _Watcher(procedure_id)
        self._watchers.add(watcher)
        self._is_due.set()
        try:
            while is_wanted():
                if watcher.has_news.wait(_PATIENCE_SECONDS):
                    watcher.has_news.clear()
                    if (sight := watcher.sight) is None:
                        raise no_such_procedure()
                    yield sight
                self._supervisor.pause()
        finally:
            self._watchers.discard(watcher)

    def expect_news(self, procedure_ids: Iterable[str]) -> None:
        if {each.procedure_id for each in list(self._watchers)}.intersection(procedure_ids):
            self._is_due.set()

    def look(self) -> None:
        self._is_due.wait(_POLL_SECONDS)
        self._is_due.clear()
        if not (watchers := list(self._watchers)):
            return
        query = _SIGHTS.where(ProcedureRow.id.in_({each.procedure_id for each in watchers}))
        with self._database.reading() as connection:
            sights = {row[0]: Sight(*row) for row in connection.execute(query)}
        for watcher in watchers:
            sight = sights.get(watcher.procedure_id)
            if sight is None or sight != watcher.sight:
                watcher.sight = sight
                watcher.has_news.set()
