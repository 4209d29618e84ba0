"""Starts live sessions, and reconnects RTSP captures that have lost theirs."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import av

from endoparse.errors import RefusedError
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import ClaimRunRequest
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.recordings_pb2 import Frame
from endoparse_ingest.live import jpegs, rtsp
from endoparse_ingest.live.live_store import LiveStore, LiveWriter
from endoparse_ingest.live.muxer import LivePacket
from endoparse_ingest.live.sample_sender import SampleSender
from endoparse_ingest.live.session import LiveSession
from endoparse_ingest.media.thumbnails import ThumbnailWriter
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingKind
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext

_log = logging.getLogger(__name__)


class SessionManager:
    def __init__(
        self, context: ServiceContext, store: RecordingStore, registry: RegistryServiceStub
    ) -> None:
        self._context, self._settings, self._registry = context, context.settings, registry
        self._store = store
        self.live_store, self.sender = LiveStore(store, context.settings), SampleSender(context.bus)
        self._recording: set[LiveSession] = set()

    def has_live_rooms(self) -> bool:
        """Whether this replica is recording any room now."""
        return bool(self._recording)

    def stream(self, run: Run, frames: Iterable[Frame]) -> Iterator[float | None]:
        """Record the frames. Yield the time of the last stored frame, first and at each change."""
        self._begin(run, RecordingKind.FRAMES)
        writer = self.live_store.acquire_writer(run.procedure_id)
        if writer is None:
            raise ApiError(ErrorReason.WRONG_STATE, "the recording has ended")
        session = self._new_session(writer)
        yield (reported_seconds := session.stored_until_seconds)
        for _ in self._record(
            session, jpegs.read_packets(frames, reported_seconds, self._settings)
        ):
            if session.stored_until_seconds != reported_seconds:
                yield (reported_seconds := session.stored_until_seconds)
        if session.was_ended:
            raise ApiError(ErrorReason.WRONG_STATE, "the recording has ended")

    def start_capture(self, run: Run, source: str) -> None:
        if source not in self._settings.rtsp_sources:
            message = "source: not one of the names in ENDOPARSE_RTSP_SOURCES"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        self._begin(run, RecordingKind.CAPTURE, source)
        self._connect(run.procedure_id)

    def supervise(self) -> None:
        """Close the recordings that have ended, and reconnect the captures that have no writer."""
        for procedure_id in self.live_store.close_ended():
            self._connect(procedure_id)

    def _begin(self, run: Run, kind: RecordingKind, source: str | None = None) -> None:
        stored_run = self.live_store.begin(run, kind, source)
        claim = ClaimRunRequest(run=stored_run, is_live=True)
        if source:
            claim.recorded_contexts.add(room=source)
        self._registry.ClaimRun(claim)

    def _connect(self, procedure_id: str) -> None:
        if writer := self.live_store.acquire_writer(procedure_id, only_if_free=True):
            self._context.supervisor.spawn("capture", partial(self._capture, writer))

    def _capture(self, writer: LiveWriter) -> None:
        """Record one RTSP connection. When it ends, any replica may connect again."""
        session = self._new_session(writer)
        assert writer.row.source is not None, "a capture is stored with its source"
        url = self._settings.rtsp_sources[writer.row.source].get_secret_value()
        try:
            with suppress(av.EOFError):
                for _ in self._record(
                    session, rtsp.read_packets(url, session.stored_until_seconds, self._settings)
                ):
                    pass
        except (av.FFmpegError, ApiError, RefusedError) as error:
            # FFmpeg's full message includes the URL, which may include a password.
            cause = error.strerror if isinstance(error, av.FFmpegError) else error
            _log.warning(
                "lost %s: %s",
                writer.row.source,
                cause,
                extra=procedure_extra(writer.part_writer.procedure_id),
            )

    def _record(self, session: LiveSession, packets: Iterator[LivePacket]) -> Iterator[None]:
        self._recording.add(session)
        try:
            yield from session.record(packets)
        finally:
            self._recording.discard(session)

    def _new_session(self, writer: LiveWriter) -> LiveSession:
        thumbnails = ThumbnailWriter(self._store, writer.run.procedure_id)
        return LiveSession(self._context, self.live_store, self.sender, writer, thumbnails)
