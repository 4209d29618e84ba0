"""Ingest's gRPC services: the public `RecordingService` and the internal `IngestService`."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import grpc
from google.protobuf.empty_pb2 import Empty

from endoparse.settings import Settings
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1 import recordings_pb2 as api
from endoparse_api.v1.internal_pb2_grpc import IngestServiceServicer, RegistryServiceStub
from endoparse_api.v1.media_pb2 import VideoChunk
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceServicer
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.live.session_manager import SessionManager
from endoparse_ingest.media.pictures import get_pictures
from endoparse_ingest.media.thumbnails import get_thumbnails
from endoparse_ingest.media.videos import VideoMaker
from endoparse_ingest.recordings.copying import copy_time_range
from endoparse_ingest.recordings.expiry import expire
from endoparse_ingest.recordings.joining import join_clips
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.uploads import UploadReceiver
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_runtime.rpc.server import calling_actor

T = TypeVar("T")
_DRAINED_MESSAGES = 8


class RecordingServicer(RecordingServiceServicer):
    def __init__(
        self,
        store: RecordingStore,
        uploads: UploadReceiver,
        sessions: SessionManager,
        registry: RegistryServiceStub,
    ) -> None:
        self._store, self._uploads, self._sessions, self._registry = (
            store,
            uploads,
            sessions,
            registry,
        )

    def UploadRecording(
        self, request_iterator: Iterator[api.UploadRecordingRequest], context: grpc.ServicerContext
    ) -> api.Recording:
        first = next(request_iterator, api.UploadRecordingRequest())
        if not first.HasField("header"):
            raise ApiError(ErrorReason.INVALID_ARGUMENT, "the first message must be the header")
        requests = _until_cut_off(request_iterator)
        try:
            run = self._plan_run(first.header.procedure_id, calling_actor(context))
            self._uploads.receive(run, first.header, requests)
        except Exception:
            # Read a few more messages, or a caller that is still sending may not get the error.
            deque(islice(requests, _DRAINED_MESSAGES), maxlen=0)
            raise
        return self._store.describe(run.procedure_id)

    def GetRecording(
        self, request: api.GetRecordingRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        return self._store.describe(self._plan_run(request.procedure_id).procedure_id)

    def StreamFrames(
        self, request_iterator: Iterator[api.StreamFramesRequest], context: grpc.ServicerContext
    ) -> Iterator[api.StreamFramesResponse]:
        first = next(request_iterator, api.StreamFramesRequest())
        if not first.HasField("procedure_id"):
            raise ApiError(
                ErrorReason.INVALID_ARGUMENT, "the first message must name the procedure"
            )
        run = self._plan_run(first.procedure_id, calling_actor(context))
        frames = (request.frame for request in _until_cut_off(request_iterator))
        for stored_seconds in self._sessions.stream(run, frames):
            yield api.StreamFramesResponse(stored_until_seconds=stored_seconds)

    def StartCapture(
        self, request: api.StartCaptureRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        run = self._plan_run(request.procedure_id, calling_actor(context))
        self._sessions.start_capture(run, request.source)
        return self._store.describe(run.procedure_id)

    def FinishRecording(
        self, request: api.FinishRecordingRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        procedure_id = self._plan_run(request.procedure_id, calling_actor(context)).procedure_id
        self._sessions.live_store.finish(procedure_id)
        return self._store.describe(procedure_id)

    def _plan_run(self, procedure_id: str, actor: str | None = None) -> Run:
        request = internal.PlanRunRequest(
            procedure_id=parse_procedure_id(procedure_id), actor=actor
        )
        return self._registry.PlanRun(request)


class IngestServicer(IngestServiceServicer):
    def __init__(
        self, store: RecordingStore, decoders: DecoderPool, videos: VideoMaker, settings: Settings
    ) -> None:
        self._decoders = decoders
        self._store, self._videos, self._settings = store, videos, settings

    def StartJob(self, request: internal.StartJobRequest, context: grpc.ServicerContext) -> Empty:
        procedure_id = parse_procedure_id(request.run.procedure_id)
        if request.run.clips:
            join_clips(self._store, request.run)
        if request.HasField("copy_of"):
            source_id = parse_procedure_id(request.copy_of)
            copy_time_range(self._store, self._decoders, source_id, request.run, self._settings)
        with self._store.lock(procedure_id) as (connection, _):
            enqueue(connection, internal.ClaimRunRequest(run=request.run), Lane.BULK)
        return Empty()

    def TrimRecording(
        self, request: internal.TrimRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        procedure_id = parse_procedure_id(request.run.procedure_id)
        copy_time_range(self._store, self._decoders, procedure_id, request.run, self._settings)
        return Empty()

    def CutPictures(
        self, request: internal.CutPicturesRequest, context: grpc.ServicerContext
    ) -> internal.CutPicturesResponse:
        procedure_id = parse_procedure_id(request.procedure_id)
        jpegs = get_pictures(
            self._store, self._decoders, procedure_id, request.frames, self._settings
        )
        return internal.CutPicturesResponse(jpegs=jpegs)

    def GetThumbnails(
        self, request: internal.GetThumbnailsRequest, context: grpc.ServicerContext
    ) -> internal.GetThumbnailsResponse:
        jpegs = get_thumbnails(
            self._store,
            self._decoders,
            parse_procedure_id(request.procedure_id),
            request.frames,
            self._settings,
            is_storyboard=request.is_storyboard,
        )
        return internal.GetThumbnailsResponse(jpegs=jpegs)

    def CutClip(
        self, request: internal.CutClipRequest, context: grpc.ServicerContext
    ) -> VideoChunk:
        parse_procedure_id(request.procedure_id)
        return self._videos.get_clip(request)

    def CutVideo(
        self, request: internal.CutVideoRequest, context: grpc.ServicerContext
    ) -> VideoChunk:
        parse_procedure_id(request.procedure_id)
        return self._videos.get_chunk(request)

    def ExpireRecording(
        self, request: internal.ExpireRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        expire(self._store, parse_procedure_id(request.procedure_id))
        return Empty()

    def EraseRecording(
        self, request: internal.EraseRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._store.erase(parse_procedure_id(request.procedure_id))
        return Empty()

    def CheckHealth(
        self, request: internal.CheckHealthRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._store.check()
        return Empty()


def _until_cut_off(requests: Iterator[T]) -> Iterator[T]:
    """Treat a broken connection as the end of the stream, so that what arrived is kept."""
    with suppress(grpc.RpcError):
        yield from requests
