"""The gRPC calls that ingest and report make to temporal."""

import grpc
from google.protobuf.empty_pb2 import Empty

from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceServicer
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_temporal.store import CheckpointStore


class TemporalServicer(TemporalServiceServicer):
    def __init__(self, store: CheckpointStore) -> None:
        self._store = store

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

    def EraseRuns(self, request: internal.EraseRunsRequest, context: grpc.ServicerContext) -> Empty:
        self._store.erase(parse_procedure_id(request.procedure_id))
        return Empty()
