"""The gRPC calls that ingest and report make to temporal."""

import threading
from collections.abc import Iterator

import grpc
from google.protobuf.empty_pb2 import Empty

from endoparse.models.encoded_recording import EncodedRecording
from endoparse.redaction.plan import Plan
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1.features_pb2 import FeatureChunk
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceServicer
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_temporal.feature_store import split_into_chunks
from endoparse_temporal.store import CheckpointStore


class TemporalServicer(TemporalServiceServicer):
    def __init__(self, store: CheckpointStore) -> None:
        self._store = store
        # Blanking holds two copies of the features, so only one download is prepared at a time.
        self._preparing = threading.Lock()

    def GetPosition(
        self, request: internal.GetPositionRequest, context: grpc.ServicerContext
    ) -> internal.Position:
        return self._store.position(request.run)

    def GetTracks(
        self, request: internal.GetTracksRequest, context: grpc.ServicerContext
    ) -> internal.Tracks:
        tracks = self._store.tracks(parse_procedure_id(request.procedure_id), request.run_number)
        if tracks is None:
            raise no_such_procedure()
        return tracks

    def ReadFeatures(
        self, request: internal.ReadFeaturesRequest, context: grpc.ServicerContext
    ) -> Iterator[FeatureChunk]:
        with self._preparing:
            content = self._prepare_features(request)
        for chunk in split_into_chunks(content):
            yield FeatureChunk(content=chunk, size_bytes=len(content))

    def ExpireFeatures(
        self, request: internal.ExpireFeaturesRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._store.expire(parse_procedure_id(request.procedure_id))
        return Empty()

    def EraseRuns(self, request: internal.EraseRunsRequest, context: grpc.ServicerContext) -> Empty:
        self._store.erase(parse_procedure_id(request.procedure_id))
        return Empty()

    def _prepare_features(self, request: internal.ReadFeaturesRequest) -> bytes:
        procedure_id, sha256 = parse_procedure_id(request.procedure_id), request.encoder_sha256
        content = self._store.features(
            procedure_id, sha256 or None, request.sample_rate_hz, request.recording_id
        )
        if content is None:
            whose = " of this bundle's encoder" if sha256 else ""
            message = f"the procedure has no features{whose}; `endoparse backfill` makes them"
            raise ApiError(ErrorReason.NO_FEATURES, message)
        if request.HasField("plan_json"):
            shown = [cut.span for cut in Plan.model_validate_json(request.plan_json).cuts]
            encoded = EncodedRecording.from_bytes(content)
            # Keep only two copies at a time. With large embeddings, each takes hundreds of MB.
            del content
            encoded = encoded.blank_except(shown)
            content = encoded.to_bytes()
            del encoded
        return content
