"""Ingest's two gRPC services."""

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
from endoparse_ingest.live.session_manager import Rooms
from endoparse_ingest.media.pictures import pictures_of
from endoparse_ingest.media.videos import Videos
from endoparse_ingest.recordings.copying import copy_own_stretch
from endoparse_ingest.recordings.expiry import expire
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.uploads import Uploads
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.procedure_ids import checked_id
from endoparse_runtime.rpc.server import calling_actor

T = TypeVar("T")
_DRAINED_MESSAGES = 8


class RecordingServicer(RecordingServiceServicer):
    def __init__(
        self, shelf: RecordingStore, uploads: Uploads, rooms: Rooms, registry: RegistryServiceStub
    ) -> None:
        self._shelf, self._uploads, self._rooms, self._registry = shelf, uploads, rooms, registry

    def UploadRecording(
        self, request_iterator: Iterator[api.UploadRecordingRequest], context: grpc.ServicerContext
    ) -> api.Recording:
        first = next(request_iterator, api.UploadRecordingRequest())
        if not first.HasField("header"):
            raise ApiError(ErrorReason.INVALID_ARGUMENT, "the first message must be the header")
        requests = _until_cut_off(request_iterator)
        try:
            run = self._plan(first.header.procedure_id, calling_actor(context))
            self._uploads.receive(run, first.header, requests)
        except Exception:
            # A caller that is in mid-write when the call ends may be told nothing of why.
            deque(islice(requests, _DRAINED_MESSAGES), maxlen=0)
            raise
        return self._shelf.describe(run.procedure_id)

    def GetRecording(
        self, request: api.GetRecordingRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        return self._shelf.describe(self._plan(request.procedure_id).procedure_id)

    def StreamFrames(
        self, request_iterator: Iterator[api.StreamFramesRequest], context: grpc.ServicerContext
    ) -> Iterator[api.StreamFramesResponse]:
        first = next(request_iterator, api.StreamFramesRequest())
        if not first.HasField("procedure_id"):
            raise ApiError(
                ErrorReason.INVALID_ARGUMENT, "the first message must name the procedure"
            )
        run = self._plan(first.procedure_id, calling_actor(context))
        frames = (request.frame for request in _until_cut_off(request_iterator))
        for stored_seconds in self._rooms.stream(run, frames):
            yield api.StreamFramesResponse(stored_until_seconds=stored_seconds)

    def StartCapture(
        self, request: api.StartCaptureRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        run = self._plan(request.procedure_id, calling_actor(context))
        self._rooms.start_capture(run, request.source)
        return self._shelf.describe(run.procedure_id)

    def FinishRecording(
        self, request: api.FinishRecordingRequest, context: grpc.ServicerContext
    ) -> api.Recording:
        procedure_id = self._plan(request.procedure_id, calling_actor(context)).procedure_id
        self._rooms.ledger.finish(procedure_id)
        return self._shelf.describe(procedure_id)

    def _plan(self, procedure_id: str, actor: str | None = None) -> Run:
        request = internal.PlanRunRequest(procedure_id=checked_id(procedure_id), actor=actor)
        return self._registry.PlanRun(request)


class IngestServicer(IngestServiceServicer):
    def __init__(
        self, shelf: RecordingStore, decoders: DecoderPool, videos: Videos, settings: Settings
    ) -> None:
        self._decoders = decoders
        self._shelf, self._videos, self._settings = shelf, videos, settings

    def StartJob(self, request: internal.StartJobRequest, context: grpc.ServicerContext) -> Empty:
        procedure_id = checked_id(request.run.procedure_id)
        if request.HasField("copy_of"):
            source_id = checked_id(request.copy_of)
            copy_own_stretch(self._shelf, self._decoders, source_id, request.run, self._settings)
        with self._shelf.changing(procedure_id) as (connection, _):
            enqueue(connection, internal.ClaimRunRequest(run=request.run), Lane.BULK)
        return Empty()

    def TrimRecording(
        self, request: internal.TrimRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        procedure_id = checked_id(request.run.procedure_id)
        copy_own_stretch(self._shelf, self._decoders, procedure_id, request.run, self._settings)
        return Empty()

    def CutPictures(
        self, request: internal.CutPicturesRequest, context: grpc.ServicerContext
    ) -> internal.CutPicturesResponse:
        procedure_id = checked_id(request.procedure_id)
        jpegs = pictures_of(
            self._shelf, self._decoders, procedure_id, request.frames, self._settings
        )
        return internal.CutPicturesResponse(jpegs=jpegs)

    def CutClip(
        self, request: internal.CutClipRequest, context: grpc.ServicerContext
    ) -> VideoChunk:
        return self._videos.clip(checked_id(request.procedure_id), request.plan_json)

    def CutVideo(
        self, request: internal.CutVideoRequest, context: grpc.ServicerContext
    ) -> VideoChunk:
        checked_id(request.procedure_id)
        return self._videos.chunk(request)

    def ExpireRecording(
        self, request: internal.ExpireRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        expire(self._shelf, checked_id(request.procedure_id))
        return Empty()

    def EraseRecording(
        self, request: internal.EraseRecordingRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._shelf.erase(checked_id(request.procedure_id))
        return Empty()

    def CheckHealth(
        self, request: internal.CheckHealthRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._shelf.check()
        return Empty()


def _until_cut_off(requests: Iterator[T]) -> Iterator[T]:
    """A caller that vanishes has only stopped sending: what it sent is kept."""
    with suppress(grpc.RpcError):
        yield from requests
