"""`ExternalFindingService`: the findings that other systems suggest."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.external_findings import NewExternalFindings
from endoparse_api.v1 import external_findings_pb2 as api
from endoparse_api.v1.external_findings_pb2_grpc import ExternalFindingServiceServicer
from endoparse_report.components import Components
from endoparse_report.review.external_findings import ExternalFindingStore
from endoparse_runtime.rpc.server import calling_actor


class ExternalFindingServicer(ExternalFindingServiceServicer):
    def __init__(self, components: Components) -> None:
        self._findings = ExternalFindingStore(components.store)

    def PostExternalFindings(
        self, request: api.PostExternalFindingsRequest, context: ServicerContext
    ) -> Empty:
        new = to_record(request, NewExternalFindings)
        self._findings.post(request.procedure_id, new, calling_actor(context))
        return Empty()

    def ListExternalFindings(
        self, request: api.ListExternalFindingsRequest, context: ServicerContext
    ) -> api.ExternalFindings:
        findings = self._findings.read(request.procedure_id, calling_actor(context))
        return to_message(findings, api.ExternalFindings)

    def DismissExternalFinding(
        self, request: api.DismissExternalFindingRequest, context: ServicerContext
    ) -> api.ExternalFinding:
        finding = self._findings.set_dismissed(
            request.procedure_id, request.finding_id, calling_actor(context), is_dismissed=True
        )
        return to_message(finding, api.ExternalFinding)

    def RestoreExternalFinding(
        self, request: api.RestoreExternalFindingRequest, context: ServicerContext
    ) -> api.ExternalFinding:
        finding = self._findings.set_dismissed(
            request.procedure_id, request.finding_id, calling_actor(context), is_dismissed=False
        )
        return to_message(finding, api.ExternalFinding)
