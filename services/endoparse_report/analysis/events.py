"""Live findings: storing them as they come, and giving them out from any point."""

import re
import time
from collections.abc import Callable, Iterator, Sequence

import sqlalchemy as sa

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import EVENT_ID_PATTERN, Progress, State
from endoparse_api.v1.pipeline_pb2 import FindingsMessage
from endoparse_api.v1.procedures_pb2 import Event, Outcome
from endoparse_api.v1.report_pb2 import Findings
from endoparse_report.analysis.runs import is_awaited
from endoparse_report.analysis.status_poller import Lookout, Sight
from endoparse_report.tables import findings, procedures
from endoparse_runtime.persistence.database import Database

_STANDING = sa.select(*procedures.c["id", "run_number", "state", "findings_at_ms"])
_MOVE_ON = procedures.update().where(procedures.c.id == sa.bindparam("procedure_id"))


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
            found = connection.execute(_STANDING.where(procedures.c.id.in_(ids)))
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
                connection.execute(
                    findings.insert().values([(*key, each) for key, each in changes.items()])
                )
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
                outcome = Outcome(
                    state=sight.state, error=sight.error, latest_revision=sight.latest_revision
                )
                yield Event(id=f"{run_number}.end", outcome=outcome)
                return

    def _news(self, sight: Sight, after_ms: int) -> dict[int, bytes]:
        if not sight.findings or sight.findings_at_ms <= after_ms:
            return {}
        news = {sight.findings_at_ms: sight.findings}
        if sight.changed_at_ms is not None and sight.changed_at_ms > after_ms:
            query = sa.select(*findings.c["at_ms", "findings"]).join(procedures)
            query = query.where(
                procedures.c.id == sight.id,
                # The procedure may have moved on since it was seen, even to another run.
                procedures.c.run_number == sight.run_number,
                findings.c.at_ms.between(after_ms + 1, sight.changed_at_ms),
            )
            with self._database.reading() as connection:
                news = {each.at_ms: each.findings for each in connection.execute(query)} | news
        return news


def _ms(each: Findings) -> int:
    return round(each.at_seconds * 1000)
