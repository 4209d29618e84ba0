"""Stores live findings as they arrive, and streams them to callers as events."""

import re
import time
from collections.abc import Callable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import load_only

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import EVENT_ID_PATTERN, Progress, State
from endoparse_api.v1.pipeline_pb2 import FindingsMessage
from endoparse_api.v1.procedures_pb2 import Event, Failure, Outcome
from endoparse_api.v1.report_pb2 import Findings
from endoparse_report.analysis.runs import is_awaited
from endoparse_report.analysis.status_poller import ProcedureStatus, StatusPoller
from endoparse_report.room.timer import with_stated_cecum
from endoparse_report.tables import FindingsRow, ProcedureRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all

_RUN_STATES = sa.select(ProcedureRow).options(
    load_only(
        ProcedureRow.id, ProcedureRow.run_number, ProcedureRow.state, ProcedureRow.findings_at_ms
    )
)
_UPDATE_PROCEDURE = sa.update(ProcedureRow).where(ProcedureRow.id == sa.bindparam("procedure_id"))


class EventStore:
    def __init__(self, database: Database, poller: StatusPoller) -> None:
        self._database, self._poller = database, poller

    def store(self, groups: Sequence[Sequence[FindingsMessage]]) -> None:
        """Store each group of one run's advances.

        Those that are not newer are dropped as repeats.
        """
        if not groups:
            return
        ids, updates = [group[0].run.procedure_id for group in groups], []
        changes: dict[tuple[str, int], bytes] = {}
        with self._database.writing(*ids) as connection:
            found = fetch_all(connection, _RUN_STATES.where(ProcedureRow.id.in_(ids)))
            rows = {row.id: row for row in found}
            for procedure_id, group in zip(ids, groups, strict=True):
                row, advances = rows.get(procedure_id), [each.advance for each in group]
                if row is None or not is_awaited(row, group[0].run):
                    continue
                known_ms = -1 if row.findings_at_ms is None else row.findings_at_ms
                newest = max(advances, key=lambda advance: advance.latest.at_seconds)
                if _time_ms(newest.latest) <= known_ms:
                    continue
                newer = (each for a in advances for each in a.changes if _time_ms(each) > known_ms)
                changes |= {(row.id, _time_ms(each)): each.SerializeToString() for each in newer}
                updates.append(
                    {
                        "procedure_id": row.id,
                        "findings": newest.latest.SerializeToString(),
                        "findings_at_ms": _time_ms(newest.latest),
                        "progress": to_record(newest.progress, Progress).model_dump(),
                        "progressed_epoch_seconds": time.time(),
                    }
                )
            if changes:
                new = [
                    {"procedure_id": procedure_id, "at_ms": at_ms, "findings": content}
                    for (procedure_id, at_ms), content in changes.items()
                ]
                connection.execute(sa.insert(FindingsRow).values(new))
            if updates:
                connection.execute(_UPDATE_PROCEDURE, updates)
        self._poller.notify(ids)

    def watch(
        self, procedure_id: str, last_event_id: str, is_wanted: Callable[[], bool]
    ) -> Iterator[Event]:
        """Yield each change after that event, then the latest findings, and at last the outcome.

        When a room's button is pressed, the latest findings are sent again under the same id.
        """
        last = re.fullmatch(EVENT_ID_PATTERN, last_event_id or "0.0")
        if last is None:
            raise ApiError(
                ErrorReason.INVALID_ARGUMENT, "the last event id is not one that this server gave"
            )
        run_number, after_ms = int(last[1]), -1 if last[2] == "end" else int(last[2])
        sent_presses = None
        for status in self._poller.follow(procedure_id, is_wanted):
            if status.run_number != run_number:
                run_number, after_ms = status.run_number, -1
            is_over = status.state in (State.COMPLETED, State.FAILED)
            if is_over and last_event_id == f"{run_number}.end":
                return
            due, presses = self._findings_after(status, after_ms), status.cecum_presses
            if presses != sent_presses and status.findings and status.findings_at_ms is not None:
                due[status.findings_at_ms] = status.findings
            sent_presses = presses
            for after_ms, content in sorted(due.items()):
                is_latest = after_ms == status.findings_at_ms
                findings = with_stated_cecum(
                    Findings.FromString(content), presses, is_latest=is_latest
                )
                yield Event(id=f"{run_number}.{after_ms}", findings=findings)
            if is_over:
                error = Failure(**status.error) if status.error else None
                outcome = Outcome(
                    state=status.state, error=error, latest_revision=status.latest_revision
                )
                yield Event(id=f"{run_number}.end", outcome=outcome)
                return

    def _findings_after(self, status: ProcedureStatus, after_ms: int) -> dict[int, bytes]:
        """Return the serialized findings that are later than `after_ms`, by their time."""
        if (
            not status.findings
            or status.findings_at_ms is None
            or status.findings_at_ms <= after_ms
        ):
            return {}
        newer = {status.findings_at_ms: status.findings}
        if status.changed_at_ms is not None and status.changed_at_ms > after_ms:
            query = sa.select(FindingsRow.at_ms, FindingsRow.findings).join(ProcedureRow)
            query = query.where(
                ProcedureRow.id == status.id,
                # The procedure may have advanced since it was polled, even to another run.
                ProcedureRow.run_number == status.run_number,
                FindingsRow.at_ms.between(after_ms + 1, status.changed_at_ms),
            )
            with self._database.reading() as connection:
                newer = dict(iter(connection.execute(query))) | newer
        return newer


def _time_ms(each: Findings) -> int:
    return round(each.at_seconds * 1000)
