"""The queue of runs to decode. A job stays in it until its run has a report or has failed."""

import time
import uuid
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from endoparse_api.v1.internal_pb2 import ClaimRunRequest, Position
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.tables import jobs
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.persistence.database import Database

_RECHECK_SECONDS = 1.0
# A look costs as much as several live frames do, so a room that is getting on has fewer.
_RECHECK_MOVING_ROOM_SECONDS = 5.0
_MAX_DOUBLINGS = 4
_OLDEST_DUE = (
    jobs.select()
    .where(jobs.c.lane == sa.bindparam("lane"), jobs.c.due_epoch_seconds <= sa.bindparam("now"))
    .order_by(jobs.c.created_epoch_seconds)
    .limit(1)
)


@dataclass
class Watch:
    """What a job has seen of temporal's position, from which it tells that messages were lost."""

    is_sent: bool = False
    index: int | None = None
    moved_epoch_seconds: float = 0.0
    stalls: int = 0
    has_refilled: bool = False

    def loss(self, position: Position, stall_seconds: float) -> str | None:
        """Why to go back to the position and send again from there, if there is a reason."""
        now = time.time()
        if position.next_index != self.index:
            self.index, self.moved_epoch_seconds = position.next_index, now
            self.stalls, self.has_refilled = 0, False
        if position.HasField("hole_until_index") and not self.has_refilled:
            self.has_refilled = True
            return "hole"
        # Downstream may only be slow or down, and each replay adds to its backlog.
        if now - self.moved_epoch_seconds > stall_seconds * 2 ** min(self.stalls, _MAX_DOUBLINGS):
            self.moved_epoch_seconds, self.stalls = now, self.stalls + 1
            return "stall"
        return None


@dataclass
class Job:
    claim: ClaimRunRequest
    lane: Lane
    holder: str
    watch: Watch
    # False once the lease has gone to another worker, or the procedure has been erased.
    is_held: bool = True
    has_hole: bool = False

    @property
    def run(self) -> Run:
        return self.claim.run

    @property
    def rest_seconds(self) -> float:
        """How long it can be left alone."""
        if not self.watch.is_sent:
            return 0
        has_just_moved = time.time() - self.watch.moved_epoch_seconds < _RECHECK_SECONDS
        is_getting_on = self.lane is Lane.LIVE and has_just_moved and not self.has_hole
        return _RECHECK_MOVING_ROOM_SECONDS if is_getting_on else _RECHECK_SECONDS


def enqueue(
    connection: sa.Connection, claim: ClaimRunRequest, lane: Lane, *, is_sent: bool = False
) -> None:
    """Takes the place of the procedure's earlier job, unless that is of a later run."""
    run = claim.run
    of_procedure = jobs.c.procedure_id == run.procedure_id
    if (connection.scalar(sa.select(jobs.c.run_number).where(of_procedure)) or 0) > run.number:
        return
    connection.execute(jobs.delete().where(of_procedure))
    connection.execute(
        jobs.insert().values(
            procedure_id=run.procedure_id,
            run_number=run.number,
            claim=claim.SerializeToString(),
            lane=lane,
            created_epoch_seconds=time.time(),
            due_epoch_seconds=0,
            watch=asdict(Watch(is_sent)),
        )
    )


class JobQueue:
    """A lease only saves work: two workers on one job send the same samples."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._held: dict[str, Job] = {}

    def claim(self, lane: Lane) -> Job | None:
        """The oldest job that is due."""
        due = {"lane": lane, "now": time.time()}
        with self._database.reading() as connection:
            if not connection.execute(_OLDEST_DUE, due).first():
                return None
        with self._database.writing() as connection:
            row = connection.execute(_OLDEST_DUE.with_for_update(skip_locked=True), due).first()
            if row is None:
                return None
            claim = ClaimRunRequest.FromString(row.claim)
            job = Job(claim, lane, uuid.uuid4().hex, Watch(**row.watch))
            lease = {"holder": job.holder, "due_epoch_seconds": time.time() + self._lease_seconds}
            connection.execute(jobs.update().where(jobs.c.procedure_id == row.procedure_id), lease)
        self._held[job.holder] = job
        return job

    def renew(self) -> None:
        """Called on a thread of its own, since a worker may be long inside the decoder."""
        for job in list(self._held.values()):
            with self._database.writing() as connection:
                lease = {"due_epoch_seconds": time.time() + self._lease_seconds}
                job.is_held = bool(
                    connection.execute(jobs.update().where(_own(job)), lease).rowcount
                )

    def release(self, job: Job, *, is_done: bool) -> None:
        del self._held[job.holder]
        with self._database.writing() as connection:
            if is_done:
                connection.execute(jobs.delete().where(_own(job)))
                return
            due_seconds = time.time() + job.rest_seconds
            values = {"holder": None, "due_epoch_seconds": due_seconds, "watch": asdict(job.watch)}
            connection.execute(jobs.update().where(_own(job)), values)

    def restart_all(self) -> None:
        """For `serve`: no other process holds a lease, and what was on the bus is gone."""
        with self._database.writing() as connection:
            values = {"holder": None, "due_epoch_seconds": 0, "watch": asdict(Watch())}
            connection.execute(jobs.update(), values)


def _own(job: Job) -> sa.ColumnElement[bool]:
    return (jobs.c.procedure_id == job.run.procedure_id) & (jobs.c.holder == job.holder)
