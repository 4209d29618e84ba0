"""`RegistryService`: the internal calls that ingest and the gateway make to report."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse.context import Context
from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError
from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceServicer
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Components
from endoparse_runtime.errors import is_not_found


class RegistryServicer(RegistryServiceServicer):
    def __init__(self, components: Components) -> None:
        self._runs, self._keys, self._database = (
            components.runs,
            components.keys,
            components.database,
        )
        self._delays, self._backfills = components.delays, components.backfills

    def PlanRun(self, request: internal.PlanRunRequest, context: ServicerContext) -> Run:
        run = self._runs.plan(request.procedure_id)
        if request.actor:
            record_access(self._database, request.actor, Action.SEND_RECORDING, run.procedure_id)
        return run

    def ClaimRun(
        self, request: internal.ClaimRunRequest, context: ServicerContext
    ) -> internal.ClaimRunResponse:
        try:
            if request.run.is_backfill:
                return internal.ClaimRunResponse(is_needed=self._backfills.is_needed(request.run))
            recorded = [to_record(each, Context) for each in request.recorded_contexts]
            is_needed = self._runs.claim(request.run, recorded, is_live=request.is_live)
            return internal.ClaimRunResponse(is_needed=is_needed)
        except ApiError as error:
            if not is_not_found(error):
                raise
            return internal.ClaimRunResponse(is_needed=False)

    def RefuseRecording(
        self, request: internal.RefuseRecordingRequest, context: ServicerContext
    ) -> Empty:
        self._runs.refuse_recording(request.procedure_id, request.failure)
        return Empty()

    def GetLiveDelay(
        self, request: internal.GetLiveDelayRequest, context: ServicerContext
    ) -> internal.LiveDelay:
        return internal.LiveDelay(seconds=self._delays.live_seconds())

    def FindKey(
        self, request: internal.FindKeyRequest, context: ServicerContext
    ) -> internal.FindKeyResponse:
        key = self._keys.find(request.secret_sha256)
        return internal.FindKeyResponse(name=key.name, roles=key.roles)
