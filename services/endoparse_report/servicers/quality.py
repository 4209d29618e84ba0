"""`QualityService`: quality indicators over many exams."""

from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.quality import ExamPageQuery, QualityExport, QualityQuery
from endoparse_api.v1 import quality_pb2 as api
from endoparse_api.v1.quality_pb2_grpc import QualityServiceServicer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Components
from endoparse_report.quality.exams import list_exams
from endoparse_report.quality.exports import export_quality
from endoparse_report.quality.figures import compute_quality, compute_summary, list_units
from endoparse_report.quality.selection import Selection
from endoparse_runtime.rpc.server import calling_actor


class QualityServicer(QualityServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database = components.database

    def GetQuality(self, request: api.GetQualityRequest, context: ServicerContext) -> api.Quality:
        wanted = to_record(request, QualityQuery)
        record_access(self._database, calling_actor(context), Action.READ_QUALITY, wanted.procedure)
        quality = compute_quality(Selection(self._database, wanted), wanted.group_by)
        return to_message(quality, api.Quality)

    def GetQualitySummary(
        self, request: api.GetQualitySummaryRequest, context: ServicerContext
    ) -> api.QualitySummary:
        wanted = to_record(request, QualityQuery)
        record_access(self._database, calling_actor(context), Action.READ_QUALITY, wanted.procedure)
        summary = compute_summary(Selection(self._database, wanted), wanted.group_by)
        summary = summary.model_copy(update={"units": list_units(self._database)})
        return to_message(summary, api.QualitySummary)

    def ListQualityExams(
        self, request: api.ListQualityExamsRequest, context: ServicerContext
    ) -> api.QualityExamPage:
        wanted, actor = to_record(request, ExamPageQuery), calling_actor(context)
        record_access(self._database, actor, Action.READ_QUALITY, wanted.procedure)
        return to_message(list_exams(self._database, wanted, actor), api.QualityExamPage)

    def ExportQuality(
        self, request: api.ExportQualityRequest, context: ServicerContext
    ) -> api.QualityFile:
        wanted, actor = to_record(request, QualityExport), calling_actor(context)
        record_access(self._database, actor, Action.EXPORT_QUALITY, wanted.procedure)
        return export_quality(self._database, wanted, actor)
