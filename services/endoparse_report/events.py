"""Live findings: storing them as they come, and giving them out from any point."""

import re
import threading
from collections.abc import Callable, Iterator

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import Progress, State
from endoparse_api.v1.pipeline_pb2 import Advance, Run
from endoparse_api.v1.procedures_pb2 import Event, Outcome
from endoparse_api.v1.report_pb2 import Findings
from endoparse_report.procedures import Procedures, row_of, update
from endoparse_report.runs import is_awaited
from endoparse_report.tables import findings
from endoparse_runtime.lifetime import Lifetime

# The run's number, and then how far into the video in milliseconds, or "end".
_EVENT_ID = re.compile(r"([0-9]{1,9})\.([0-9]{1,12}|end)")
_POLL_SECONDS = 0.3


class Events:
    def __init__(self, procedures: Procedures, lifetime: Lifetime) -> None:
        self._procedures, self._lifetime = procedures, lifetime
        self._watchers: set[tuple[str, threading.Event]] = set()

    def store(self, run: Run, advances: list[Advance]) -> None:
        """Whatever is no later than what has been stored is a repeat."""
        with self._procedures.changing(run.procedure_id) as (connection, row):
            known_ms = -1 if row.findings_at_ms is None else row.findings_at_ms
            newest = max(advances, key=lambda advance: advance.latest.at_seconds)
            if not is_awaited(row, run) or _ms(newest.latest) <= known_ms:
                return
            changes = {_ms(each): each for advance in advances for each in advance.changes}
            if rows := [
                {"procedure_id": row.id, "at_ms": at_ms, "findings": each.SerializeToString()}
                for at_ms, each in changes.items()
                if at_ms > known_ms
            ]:
                connection.execute(findings.insert(), rows)
            update(
                connection,
                row.id,
                findings=newest.latest.SerializeToString(),
                findings_at_ms=_ms(newest.latest),
                progress=to_record(newest.progress, Progress).model_dump(),
            )
        for procedure_id, has_news in list(self._watchers):
            if procedure_id == run.procedure_id:
                has_news.set()

    def watch(
        self, procedure_id: str, last_event_id: str, is_wanted: Callable[[], bool]
    ) -> Iterator[Event]:
        """Every change since that event, the latest findings as they move on, and the outcome."""
        last = _EVENT_ID.fullmatch(last_event_id or "0.0")
        if last is None:
            raise ApiError(ErrorReason.INVALID_ARGUMENT, "the last event id is not one of ours")
        run_number, after_ms = int(last[1]), -1 if last[2] == "end" else int(last[2])
        for _ in self._moments(procedure_id, is_wanted):
            with self._procedures.database.reading() as connection:
                row = row_of(connection, procedure_id)
                if row.run_number != run_number:
                    run_number, after_ms = row.run_number, -1
                news = {}
                if row.findings and row.findings_at_ms > after_ms:
                    query = findings.select().filter_by(procedure_id=row.id)
                    changes = connection.execute(query.where(findings.c.at_ms > after_ms))
                    news = {each.at_ms: each.findings for each in changes}
                    news[row.findings_at_ms] = row.findings
            is_over = row.state in (State.COMPLETED, State.FAILED)
            if is_over and last_event_id == f"{run_number}.end":
                return
            for after_ms, content in sorted(news.items()):
                yield Event(id=f"{run_number}.{after_ms}", findings=Findings.FromString(content))
            if is_over:
                outcome = Outcome(
                    state=row.state, error=row.error, latest_revision=row.latest_revision
                )
                yield Event(id=f"{run_number}.end", outcome=outcome)
                return

    def _moments(self, procedure_id: str, is_wanted: Callable[[], bool]) -> Iterator[None]:
        """When to look: as soon as this replica has stored news, and regularly for the others'."""
        has_news = threading.Event()
        self._watchers.add((procedure_id, has_news))
        try:
            while is_wanted():
                yield
                has_news.wait(_POLL_SECONDS)
                has_news.clear()
                self._lifetime.pause()
        finally:
            self._watchers.discard((procedure_id, has_news))


def _ms(each: Findings) -> int:
    return round(each.at_seconds * 1000)
