"""`FeatureService`: a procedure's stored features, and their backfill."""

from collections.abc import Iterator

from grpc import ServicerContext

from endoparse.timeline.labels import Procedure
from endoparse_api.convert import to_message
from endoparse_api.v1 import features_pb2 as api
from endoparse_api.v1.features_pb2_grpc import FeatureServiceServicer
from endoparse_api.v1.internal_pb2 import ReadFeaturesRequest
from endoparse_report.access.audit import Action, record_access
from endoparse_report.clips.store import parse_clips
from endoparse_report.components import Components
from endoparse_runtime.errors import recording_expired
from endoparse_runtime.joined_recordings import recording_id
from endoparse_runtime.rpc.server import calling_actor


class FeatureServicer(FeatureServiceServicer):
    def __init__(self, components: Components) -> None:
        self._components = components

    def GetFeatures(
        self, request: api.GetFeaturesRequest, context: ServicerContext
    ) -> Iterator[api.FeatureChunk]:
        return self._read(request.procedure_id, request.model, Action.READ_FEATURES, context)

    def GetWholeFeatures(
        self, request: api.GetWholeFeaturesRequest, context: ServicerContext
    ) -> Iterator[api.FeatureChunk]:
        return self._read(request.procedure_id, request.model, Action.READ_WHOLE_FEATURES, context)

    def StartBackfill(
        self, request: api.StartBackfillRequest, context: ServicerContext
    ) -> api.Backfill:
        backfills, actor = self._components.backfills, calling_actor(context)
        return to_message(backfills.start(request.procedure_id, request.model, actor), api.Backfill)

    def GetBackfill(
        self, request: api.GetBackfillRequest, context: ServicerContext
    ) -> api.Backfill:
        found = self._components.backfills.describe(request.procedure_id, request.model)
        return to_message(found, api.Backfill)

    def _read(
        self, procedure_id: str, model: str, action: Action, context: ServicerContext
    ) -> Iterator[api.FeatureChunk]:
        components = self._components
        row = components.store.row(procedure_id)
        if row.is_recording_expired:
            raise recording_expired()
        request = ReadFeaturesRequest(
            procedure_id=row.id, recording_id=recording_id(row.id, parse_clips(row))
        )
        if model:
            manifest = components.models.choose(model, Procedure(row.procedure)).manifest
            request.encoder_sha256 = manifest.encoder.file.sha256
            request.sample_rate_hz = manifest.sample_rate_hz
        if action is not Action.READ_WHOLE_FEATURES:
            request.recording_id, plan = components.media.plan(row.id, is_whole=False)
            request.plan_json = plan.model_dump_json()
        record_access(components.database, calling_actor(context), action, row.id)
        yield from components.temporal.ReadFeatures(request)
