"""`QualityService`: quality indicators over many exams."""

from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.quality import QualityQuery
from endoparse_api.v1 import quality_pb2 as api
from endoparse_api.v1.quality_pb2_grpc import QualityServiceServicer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Components
from endoparse_report.quality_figures import compute_quality
from endoparse_runtime.rpc.server import calling_actor


class QualityServicer(QualityServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database = components.database

    def GetQuality(self, request: api.GetQualityRequest, context: ServicerContext) -> api.Quality:
        wanted = to_record(request, QualityQuery)
        record_access(self._database, calling_actor(context), Action.READ_QUALITY, wanted.procedure)
        return to_message(compute_quality(self._database, wanted), api.Quality)
