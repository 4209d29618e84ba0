"""The queue of runs to decode. A job stays in it until its run has a report or has failed."""

import time
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from endoparse_api.v1.internal_pb2 import ClaimRunRequest, Position
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.tables import JobRow
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.leases import Lease, release_all
from endoparse_runtime.persistence.rows import fetch_first

_RECHECK_SECONDS = 1.0
# A check costs as much as several live frames, so a live run that is advancing is checked less.
_RECHECK_ADVANCING_ROOM_SECONDS = 5.0
_MAX_DOUBLINGS = 4


@dataclass
class JobProgress:
    """The history of temporal's position in a run, which shows when messages have been lost."""

    is_sent: bool = False
    index: int | None = None
    moved_epoch_seconds: float = 0.0
    stalls: int = 0
    has_refilled: bool = False

    def detect_loss(self, position: Position, stall_seconds: float) -> str | None:
        """Return "hole" or "stall" if the job must send again from the position."""
        now = time.time()
        if position.next_index != self.index:
            self.index, self.moved_epoch_seconds = position.next_index, now
            self.stalls, self.has_refilled = 0, False
        if position.HasField("hole_until_index") and not self.has_refilled:
            self.has_refilled = True
            return "hole"
        # Wait twice as long after each stall. The later services may only be slow or down, and each
        # replay adds to their backlog.
        if now - self.moved_epoch_seconds > stall_seconds * 2 ** min(self.stalls, _MAX_DOUBLINGS):
            self.moved_epoch_seconds, self.stalls = now, self.stalls + 1
            return "stall"
        return None


@dataclass
class Job:
    claim: ClaimRunRequest
    lane: Lane
    lease: Lease
    progress: JobProgress
    # False once the lease has gone to another worker, or the procedure has been erased.
    is_held: bool = True
    has_hole: bool = False

    @property
    def run(self) -> Run:
        return self.claim.run

    @property
    def recheck_seconds(self) -> float:
        """How long the job can wait before a worker looks at it again."""
        if not self.progress.is_sent:
            return 0
        has_just_moved = time.time() - self.progress.moved_epoch_seconds < _RECHECK_SECONDS
        is_advancing = self.lane is Lane.LIVE and has_just_moved and not self.has_hole
        return _RECHECK_ADVANCING_ROOM_SECONDS if is_advancing else _RECHECK_SECONDS


def enqueue(
    connection: sa.Connection, claim: ClaimRunRequest, lane: Lane, *, is_sent: bool = False
) -> None:
    """Add a job. It replaces the procedure's existing job, unless that one is for a later run."""
    run = claim.run
    is_same_procedure = JobRow.procedure_id == run.procedure_id
    if (connection.scalar(sa.select(JobRow.run_number).where(is_same_procedure)) or 0) > run.number:
        return
    connection.execute(sa.delete(JobRow).where(is_same_procedure))
    connection.execute(
        sa.insert(JobRow).values(
            procedure_id=run.procedure_id,
            run_number=run.number,
            claim=claim.SerializeToString(),
            lane=lane,
            created_epoch_seconds=time.time(),
            due_epoch_seconds=0,
            progress=asdict(JobProgress(is_sent)),
        )
    )


class JobQueue:
    """Leases only avoid duplicate work. Two workers on one job would send identical samples."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._leased_jobs: dict[str, Job] = {}

    def claim(self, lane: Lane) -> Job | None:
        """Lease the oldest job that is due."""
        with self._database.reading() as connection:
            if connection.scalar(_oldest_due(lane).with_only_columns(JobRow.lane)) is None:
                return None
        with self._database.writing() as connection:
            row = fetch_first(connection, _oldest_due(lane).with_for_update(skip_locked=True))
            if row is None:
                return None
            key = {"procedure_id": row.procedure_id}
            lease = Lease.acquire(connection, JobRow, key, self._lease_seconds)
        if lease is None:
            return None
        job = Job(ClaimRunRequest.FromString(row.claim), lane, lease, JobProgress(**row.progress))
        self._leased_jobs[lease.holder] = job
        return job

    def renew(self) -> None:
        """Renew every lease. This needs its own thread, as a worker can wait long for a decoder."""
        for job in list(self._leased_jobs.values()):
            with self._database.writing() as connection:
                job.is_held = job.lease.renew(connection)

    def release(self, job: Job, *, is_done: bool) -> None:
        del self._leased_jobs[job.lease.holder]
        with self._database.writing() as connection:
            if is_done:
                job.lease.delete_row(connection)
            else:
                due_seconds, progress = time.time() + job.recheck_seconds, asdict(job.progress)
                job.lease.release(connection, due_epoch_seconds=due_seconds, progress=progress)

    def restart_all(self) -> None:
        """Start every job again, when `serve` starts.

        No other process can hold a lease, and the messages on the in-process bus have been lost.
        """
        with self._database.writing() as connection:
            release_all(connection, JobRow, due_epoch_seconds=0, progress=asdict(JobProgress()))


def _oldest_due(lane: Lane) -> sa.Select[JobRow]:
    is_due = (JobRow.due_epoch_seconds <= time.time()) & JobRow.where_not_leased()
    query = sa.select(JobRow).where(JobRow.lane == lane, is_due)
    return query.order_by(JobRow.created_epoch_seconds).limit(1)
