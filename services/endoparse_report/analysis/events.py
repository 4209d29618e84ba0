"""Live findings: storing them as they come, and giving them out from any point."""

import re
import time
from collections.abc import Callable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import load_only

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import EVENT_ID_PATTERN, Progress, State
from endoparse_api.v1.pipeline_pb2 import FindingsMessage
from endoparse_api.v1.procedures_pb2 import Event, Failure, Outcome
from endoparse_api.v1.report_pb2 import Findings
from endoparse_report.analysis.runs import is_awaited
from endoparse_report.analysis.status_poller import Lookout, Sight
from endoparse_report.tables import FindingsRow, ProcedureRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all

_STANDING = sa.select(ProcedureRow).options(
    load_only(
        ProcedureRow.id, ProcedureRow.run_number, ProcedureRow.state, ProcedureRow.findings_at_ms
    )
)
_MOVE_ON = sa.update(ProcedureRow).where(ProcedureRow.id == sa.bindparam("procedure_id"))


class Events:
    def __init__(self, database: Database, lookout: Lookout) -> None:
        self._database, self._lookout = database, lookout

    def store(self, groups: Sequence[Sequence[FindingsMessage]]) -> None:
        """Each group holds one run's advances. Those no later than what is stored are repeats."""
        if not groups:
            return
        ids, moves = [group[0].run.procedure_id for group in groups], []
        changes: dict[tuple[str, int], bytes] = {}
        with self._database.writing(*ids) as connection:
            found = fetch_all(connection, _STANDING.where(ProcedureRow.id.in_(ids)))
            rows = {row.id: row for row in found}
            for procedure_id, group in zip(ids, groups, strict=True):
                row, advances = rows.get(procedure_id), [each.advance for each in group]
                if row is None or not is_awaited(row, group[0].run):
                    continue
                known_ms = -1 if row.findings_at_ms is None else row.findings_at_ms
                newest = max(advances, key=lambda advance: advance.latest.at_seconds)
                if _ms(newest.latest) <= known_ms:
                    continue
                news = (each for a in advances for each in a.changes if _ms(each) > known_ms)
                changes |= {(row.id, _ms(each)): each.SerializeToString() for each in news}
                moves.append(
                    {
                        "procedure_id": row.id,
                        "findings": newest.latest.SerializeToString(),
                        "findings_at_ms": _ms(newest.latest),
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
            if moves:
                connection.execute(_MOVE_ON, moves)
        self._lookout.expect_news(ids)

    def watch(
        self, procedure_id: str, last_event_id: str, is_wanted: Callable[[], bool]
    ) -> Iterator[Event]:
        """Every change since that event, the latest findings as they move on, and the outcome."""
        last = re.fullmatch(EVENT_ID_PATTERN, last_event_id or "0.0")
        if last is None:
            raise ApiError(ErrorReason.INVALID_ARGUMENT, "the last event id is not one of ours")
        run_number, after_ms = int(last[1]), -1 if last[2] == "end" else int(last[2])
        for sight in self._lookout.sights(procedure_id, is_wanted):
            if sight.run_number != run_number:
                run_number, after_ms = sight.run_number, -1
            is_over = sight.state in (State.COMPLETED, State.FAILED)
            if is_over and last_event_id == f"{run_number}.end":
                return
            for after_ms, content in sorted(self._news(sight, after_ms).items()):  # noqa: B020
                yield Event(id=f"{run_number}.{after_ms}", findings=Findings.FromString(content))
            if is_over:
                error = Failure(**sight.error) if sight.error else None
                outcome = Outcome(
                    state=sight.state, error=error, latest_revision=sight.latest_revision
                )
                yield Event(id=f"{run_number}.end", outcome=outcome)
                return

    def _news(self, sight: Sight, after_ms: int) -> dict[int, bytes]:
        if not sight.findings or sight.findings_at_ms is None or sight.findings_at_ms <= after_ms:
            return {}
        news = {sight.findings_at_ms: sight.findings}
        if sight.changed_at_ms is not None and sight.changed_at_ms > after_ms:
            query = sa.select(FindingsRow.at_ms, FindingsRow.findings).join(ProcedureRow)
            query = query.where(
                ProcedureRow.id == sight.id,
                # The procedure may have moved on since it was seen, even to another run.
                ProcedureRow.run_number == sight.run_number,
                FindingsRow.at_ms.between(after_ms + 1, sight.changed_at_ms),
            )
            with self._database.reading() as connection:
                news = dict(iter(connection.execute(query))) | news
        return news


def _ms(each: Findings) -> int:
    return round(each.at_seconds * 1000)
