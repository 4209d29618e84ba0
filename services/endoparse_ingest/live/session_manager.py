"""Starting live sessions, and keeping every capture connected."""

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
from endoparse_ingest.live.live_store import Hold, Ledger
from endoparse_ingest.live.sample_sender import Outlet
from endoparse_ingest.live.session import Session
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingKind
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext

_log = logging.getLogger(__name__)


class Rooms:
    def __init__(
        self, context: ServiceContext, shelf: RecordingStore, registry: RegistryServiceStub
    ) -> None:
        self._around, self._settings, self._registry = context, context.settings, registry
        self.ledger, self.outlet = Ledger(shelf, context.settings), Outlet(context.bus)

    def stream(self, run: Run, frames: Iterable[Frame]) -> Iterator[float | None]:
        """Yields the time of the last frame stored: at the start, and whenever it moves."""
        self._begin(run, RecordingKind.FRAMES)
        hold = self.ledger.hold(run.procedure_id)
        if hold is None:
            raise ApiError(ErrorReason.WRONG_STATE, "the recording has ended")
        session = Session(self._around, self.ledger, self.outlet, hold)
        yield (told_seconds := session.stored_until_seconds)
        for _ in session.run(jpegs.arrivals_of(frames, told_seconds, self._settings)):
            if session.stored_until_seconds != told_seconds:
                yield (told_seconds := session.stored_until_seconds)
        if session.was_ended:
            raise ApiError(ErrorReason.WRONG_STATE, "the recording has ended")

    def start_capture(self, run: Run, source: str) -> None:
        if source not in self._settings.rtsp_sources:
            message = "source: not one of the names in ENDOPARSE_RTSP_SOURCES"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        self._begin(run, RecordingKind.CAPTURE, source)
        self._connect(run.procedure_id)

    def supervise(self) -> None:
        for procedure_id in self.ledger.review():
            self._connect(procedure_id)

    def _begin(self, run: Run, kind: RecordingKind, source: str | None = None) -> None:
        pinned = self.ledger.begin(run, kind, source)
        self._registry.ClaimRun(ClaimRunRequest(run=pinned, is_live=True))

    def _connect(self, procedure_id: str) -> None:
        if hold := self.ledger.hold(procedure_id, only_if_free=True):
            self._around.supervisor.spawn("capture", partial(self._capture, hold))

    def _capture(self, hold: Hold) -> None:
        """When this ends the recording is free, and some replica connects again."""
        session = Session(self._around, self.ledger, self.outlet, hold)
        assert hold.row.source is not None, "a capture is stored with its source"
        url = self._settings.rtsp_sources[hold.row.source].get_secret_value()
        try:
            with suppress(av.EOFError):
                for _ in session.run(
                    rtsp.arrivals_of(url, session.stored_until_seconds, self._settings)
                ):
                    pass
        except (av.FFmpegError, ApiError, RefusedError) as error:
            # FFmpeg's own message holds the address, and with it the password.
            cause = error.strerror if isinstance(error, av.FFmpegError) else error
            _log.warning(
                "lost %s: %s",
                hold.row.source,
                cause,
                extra=procedure_extra(hold.writer.procedure_id),
            )
