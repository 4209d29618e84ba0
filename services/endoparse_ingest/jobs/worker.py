"""Takes jobs from the queue, decodes their recordings and sends the samples.

A job follows temporal's position, which is the first sample that temporal has not processed. The
job starts there, stays at most `window_samples` ahead, and goes back there when messages have been
lost. Ingest therefore needs no checkpoint of its own.
"""

import logging
import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress

from endoparse_api.errors import ApiError
from endoparse_api.v1.internal_pb2 import GetLiveDelayRequest, GetPositionRequest, Position
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub, TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import FramesMessage
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.decoding.samples import decode_missing, decode_to_end, find_stream_ranks
from endoparse_ingest.jobs.batching import Batch
from endoparse_ingest.jobs.job_queue import Job, JobQueue
from endoparse_ingest.jobs.throttle import Throttle
from endoparse_ingest.media.keyframes import store_keyframes
from endoparse_ingest.media.previews import ReviewCopyWriter
from endoparse_ingest.media.thumbnails import ThumbnailWriter
from endoparse_ingest.recordings import recording_store
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingState
from endoparse_runtime.errors import is_outage, to_api_error
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.messaging.bus import FRAMES, Lane
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext

_FULL_WINDOW_PAUSE_SECONDS = 0.2
_CHECK_SECONDS = 5.0
_log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        context: ServiceContext,
        store: RecordingStore,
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
        self._store, self._queue, self._registry = store, queue, registry
        self._temporal = TemporalServiceStub(context.channel(self._settings.temporal_address))
        self._throttle = Throttle(self._are_rooms_late, self._supervisor.pause)

    def step(self, lane: Lane) -> bool:
        """Advance one job as far as it can go for now. Return False if no job is due."""
        job = self._queue.claim(lane)
        if job is None:
            return False
        is_done = False
        try:
            is_done = not self._is_needed(job)
            if not is_done:
                position = self._get_position(job)
                if self._has_lost_messages(job, position) or not job.progress.is_sent:
                    job.progress.is_sent = False
                    job.progress.is_sent = self._send_from(job, position)
        finally:
            self._queue.release(job, is_done=is_done)
        return True

    def _send_from(self, job: Job, position: Position) -> bool:
        """Return whether everything was sent. For an unreadable recording, send a failure."""
        if position.HasField("stored_end"):
            # Temporal has this encoder's features, so there is nothing to decode.
            self._send_one(job, FramesMessage(run=job.run, end=position.stored_end))
            return True
        try:
            self._find_streams(recording_id := run_recording_id(job.run))
            with self._store.open(recording_id) as stored:
                arguments = (stored, job.run, position, self._settings)
                if stored.row.state == RecordingState.ACCEPTED:
                    batches = self._decoders.stream_in_background(decode_to_end, *arguments)
                    with closing(self._storing_media(job, batches)) as messages:
                        return self._send(job, position, messages)
                # Live input may not have stored the missing samples yet. If so, try again later.
                job.progress.has_refilled = False
                batches = self._decoders.stream(decode_missing, *arguments)
                for message in self._storing_media(job, batches):
                    job.progress.has_refilled = True
                    self._send_one(job, message)
                return True
        except Exception as error:
            if is_outage(error):
                raise
            failure = FramesMessage(run=job.run, failure=failure_message(to_api_error(error)))
            self._bus.send(FRAMES, job.lane, [failure])
            return True

    def _storing_media(self, job: Job, batches: Generator[Batch]) -> Generator[FramesMessage]:
        """Yield each batch's message. All that goes with it is stored before the end is yielded."""
        recording_id = run_recording_id(job.run)
        thumbnails = ThumbnailWriter(self._store, recording_id)
        review_copy = ReviewCopyWriter(self._store, recording_id, job.run.sample_rate_hz)
        try:
            for batch in batches:
                thumbnails.add(batch.thumbnails)
                review_copy.add(batch.copied_frames)
                for writer in (thumbnails, review_copy):
                    writer.store(is_last=batch.message.HasField("end"))
                store_keyframes(self._store, recording_id, batch.keyframes)
                yield batch.message
        finally:
            batches.close()
            for writer in (thumbnails, review_copy):
                writer.store(is_last=True)

    def _find_streams(self, procedure_id: str) -> None:
        """Find and store which video stream is the endoscope's.

        This is done once for each upload, because a file with several streams must be read whole.
        """
        with self._store.open(procedure_id) as stored:
            if not stored.is_as_uploaded or stored.row.stream_ranks:
                return
            ranks = self._decoders.call(find_stream_ranks, stored, self._settings)
        with self._store.lock(procedure_id) as (connection, _):
            recording_store.update(connection, procedure_id, stream_ranks=ranks)

    def _send(self, job: Job, position: Position, messages: Iterator[FramesMessage]) -> bool:
        window, checked_seconds = self._settings.window_samples, math.inf
        for message in messages:
            is_first_check = True
            while (
                message.batch.samples.first_index >= position.next_index + window
                # Also check by time, as a throttled file takes minutes to fill its window.
                or time.monotonic() - checked_seconds > _CHECK_SECONDS
            ):
                if not is_first_check:
                    self._supervisor.pause(_FULL_WINDOW_PAUSE_SECONDS)
                position, is_first_check = self._get_position(job), False
                if (
                    self._has_lost_messages(job, position)
                    or not job.is_held
                    or not self._is_needed(job)
                ):
                    return False
                checked_seconds = time.monotonic()
            if not job.is_held:
                return False
            self._send_one(job, message)
            for _ in message.batch.samples.recorded if job.lane is Lane.BULK else ():
                self._throttle.wait()
            # Start the timer at the first message. Decoding up to it can take long, and the
            # position cannot move before then.
            checked_seconds = min(checked_seconds, time.monotonic())
        return True

    def _send_one(self, job: Job, message: FramesMessage) -> None:
        self._supervisor.pause()
        self._supervisor.retry_on_outage(lambda: self._bus.send(FRAMES, job.lane, [message]))
        metrics.SAMPLES.labels("ingest", job.lane).inc(len(message.batch.samples.recorded))

    def _has_lost_messages(self, job: Job, position: Position) -> bool:
        job.has_hole = position.HasField("hole_until_index")
        cause = job.progress.detect_loss(position, self._settings.stall_seconds)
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

    def _get_position(self, job: Job) -> Position:
        request = GetPositionRequest(run=job.run)
        return self._supervisor.retry_on_outage(lambda: self._temporal.GetPosition(request))
