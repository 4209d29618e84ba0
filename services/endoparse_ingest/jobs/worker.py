"""Seeing a job through.

Temporal's position does all the work. A job starts from it, stays a window ahead of it at most,
and goes back to it when messages have been lost. So ingest needs no checkpoint of its own.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from endoparse_api.errors import ApiError
from endoparse_api.v1.internal_pb2 import GetLiveDelayRequest, GetPositionRequest, Position
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub, TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import FramesMessage
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.decoding.samples import refill, rest_of, stream_ranks
from endoparse_ingest.jobs.job_queue import Job, JobQueue
from endoparse_ingest.jobs.throttle import Throttle
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingState
from endoparse_runtime.errors import is_outage, to_api_error
from endoparse_runtime.messaging.bus import FRAMES, Lane
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext

_FULL_WINDOW_PAUSE_SECONDS = 0.2
_LOOK_SECONDS = 5.0
_log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        context: ServiceContext,
        shelf: RecordingStore,
        decoders: DecoderPool,
        queue: JobQueue,
        registry: RegistryServiceStub,
    ) -> None:
        self._decoders = decoders
        self._settings, self._supervisor, self._bus = (
            context.settings,
            context.supervisor,
            context.bus,
        )
        self._shelf, self._queue, self._registry = shelf, queue, registry
        self._temporal = TemporalServiceStub(context.channel(self._settings.temporal_address))
        self._pace = Throttle(self._are_rooms_late, self._supervisor.pause)

    def step(self, lane: Lane) -> bool:
        """Take one job as far as it can go for now. False if none is due."""
        job = self._queue.claim(lane)
        if job is None:
            return False
        is_done = False
        try:
            is_done = not self._is_needed(job)
            if not is_done:
                position = self._position(job)
                if self._has_lost(job, position) or not job.progress.is_sent:
                    job.progress.is_sent = False
                    job.progress.is_sent = self._send_from(job, position)
        finally:
            self._queue.release(job, is_done=is_done)
        return True

    def _send_from(self, job: Job, position: Position) -> bool:
        """Whether it got to the end. A recording that cannot be read ends in a failure."""
        try:
            self._find_streams(job.run.procedure_id)
            with self._shelf.open(job.run.procedure_id) as stored:
                arguments = (stored, job.run, position, self._settings)
                if stored.row.state == RecordingState.ACCEPTED:
                    with closing(self._decoders.stream(rest_of, *arguments)) as messages:
                        return self._send(job, position, messages)
                # Live input may not have stored the missing samples yet, so keep looking.
                job.progress.has_refilled = False
                for message in self._decoders.stream(refill, *arguments):
                    job.progress.has_refilled = True
                    self._send_one(job, message)
                return True
        except Exception as error:
            if is_outage(error):
                raise
            failure = FramesMessage(run=job.run, failure=failure_message(to_api_error(error)))
            self._bus.send(FRAMES, job.lane, [failure])
            return True

    def _find_streams(self, procedure_id: str) -> None:
        """Done once for each upload, since with several video streams it reads the whole file."""
        with self._shelf.open(procedure_id) as stored:
            if not stored.is_as_uploaded or stored.row.stream_ranks:
                return
            ranks = self._decoders.call(stream_ranks, stored, self._settings)
        with self._shelf.changing(procedure_id) as (connection, _):
            shelving.update(connection, procedure_id, stream_ranks=ranks)

    def _send(self, job: Job, position: Position, messages: Iterator[FramesMessage]) -> bool:
        window, looked_seconds = self._settings.window_samples, math.inf
        for message in messages:
            is_first_look = True
            while (
                message.batch.samples.first_index >= position.next_index + window
                # A file that is held back takes minutes to fill its window.
                or time.monotonic() - looked_seconds > _LOOK_SECONDS
            ):
                if not is_first_look:
                    self._supervisor.pause(_FULL_WINDOW_PAUSE_SECONDS)
                position, is_first_look = self._position(job), False
                if self._has_lost(job, position) or not job.is_held or not self._is_needed(job):
                    return False
                looked_seconds = time.monotonic()
            if not job.is_held:
                return False
            self._send_one(job, message)
            for _ in message.batch.samples.recorded if job.lane is Lane.BULK else ():
                self._pace.wait()
            # Reaching the first sample can take long, and the position cannot move before it.
            looked_seconds = min(looked_seconds, time.monotonic())
        return True

    def _send_one(self, job: Job, message: FramesMessage) -> None:
        self._supervisor.pause()
        self._supervisor.retry_on_outage(lambda: self._bus.send(FRAMES, job.lane, [message]))
        metrics.SAMPLES.labels("ingest", job.lane).inc(len(message.batch.samples.recorded))

    def _has_lost(self, job: Job, position: Position) -> bool:
        job.has_hole = position.HasField("hole_until_index")
        cause = job.progress.loss(position, self._settings.stall_seconds)
        if cause:
            metrics.REPLAYS.labels(cause).inc()
            text = "sending again from sample %d, after a %s"
            _log.info(text, position.next_index, cause, extra=procedure_extra(job.run.procedure_id))
        return bool(cause)

    def _are_rooms_late(self) -> bool | None:
        with suppress(ApiError):
            delay = self._registry.GetLiveDelay(GetLiveDelayRequest(), timeout=1)
            if delay.HasField("seconds"):
                return delay.seconds > self._settings.live_delay_seconds
        return None

    def _is_needed(self, job: Job) -> bool:
        return self._supervisor.retry_on_outage(
            lambda: self._registry.ClaimRun(job.claim)
        ).is_needed

    def _position(self, job: Job) -> Position:
        request = GetPositionRequest(run=job.run)
        return self._supervisor.retry_on_outage(lambda: self._temporal.GetPosition(request))
