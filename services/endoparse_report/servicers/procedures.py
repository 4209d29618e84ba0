"""`ProcedureService`."""

from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements
from endoparse_api import resources
from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceServicer
from endoparse_api.v1.report_pb2 import Report
from endoparse_report.audit import Action, record_access
from endoparse_report.parts import Parts
from endoparse_report.procedures import row_of
from endoparse_report.revisions import StoredRevision, revision_of, revisions_of
from endoparse_runtime.ids import checked_id
from endoparse_runtime.rpc_server import actor_of


class ProcedureServicer(ProcedureServiceServicer):
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def CreateProcedure(
        self, request: api.CreateProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        new = to_record(request.procedure, resources.NewProcedure)
        self._parts.catalog.choose(new.model, new.procedure)
        created = self._parts.procedures.create(new, request.request_id, actor_of(context))
        return to_message(created, api.Procedure)

    def GetProcedure(
        self, request: api.GetProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        found = self._parts.procedures.get(request.procedure_id, actor_of(context))
        return to_message(found, api.Procedure)

    def ListProcedures(
        self, request: api.ListProceduresRequest, context: ServicerContext
    ) -> api.ListProceduresResponse:
        wanted = to_record(request, resources.ProcedureSearch)
        page = self._parts.procedures.search(wanted, actor_of(context))
        return to_message(page, api.ListProceduresResponse)

    def DeleteProcedure(
        self, request: api.DeleteProcedureRequest, context: ServicerContext
    ) -> Empty:
        self._parts.procedures.erase(request.procedure_id, actor_of(context))
        self._try_chores(request.procedure_id)
        return Empty()

    def WatchProcedure(
        self, request: api.WatchProcedureRequest, context: ServicerContext
    ) -> Iterator[api.Event]:
        procedure_id = self._parts.procedures.row(request.procedure_id).id
        record_access(self._parts.database, actor_of(context), Action.WATCH, procedure_id)
        yield from self._parts.events.watch(procedure_id, request.last_event_id, context.is_active)

    def ReanalyzeProcedure(
        self, request: api.ReanalyzeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        model, actor = to_record(request, resources.Reanalysis).model, actor_of(context)
        self._parts.runs.reanalyze(request.procedure_id, model, actor)
        self._try_chores(request.procedure_id)
        return to_message(self._parts.procedures.get(request.procedure_id, actor), api.Procedure)

    def GetReport(self, request: api.GetReportRequest, context: ServicerContext) -> Report:
        return to_message(self._read(request, context).report, Report)

    def ExportReport(
        self, request: api.ExportReportRequest, context: ServicerContext
    ) -> api.ExportedReport:
        stored, procedure_id = self._read(request, context), checked_id(request.procedure_id)
        content, media_type = self._parts.exports.render(procedure_id, stored, request.format)
        revision = to_message(stored.revision, api.Revision)
        return api.ExportedReport(content=content, media_type=media_type, revision=revision)

    def ListRevisions(
        self, request: api.ListRevisionsRequest, context: ServicerContext
    ) -> api.ListRevisionsResponse:
        with self._parts.database.reading() as connection:
            row = row_of(connection, request.procedure_id)
            found = resources.Revisions(revisions=revisions_of(connection, row.id))
        record_access(self._parts.database, actor_of(context), Action.READ, row.id)
        return to_message(found, api.ListRevisionsResponse)

    def EditReport(self, request: api.EditReportRequest, context: ServicerContext) -> api.Revision:
        edit = to_record(request, resources.Edit)
        statements, actor = Statements(**dict(edit.statements)), actor_of(context)
        made = self._parts.authoring.edit(request.procedure_id, edit.etag, statements, actor)
        return to_message(made, api.Revision)

    def SignReport(self, request: api.SignReportRequest, context: ServicerContext) -> api.Revision:
        made = self._parts.authoring.sign(request.procedure_id, request.etag, actor_of(context))
        return to_message(made, api.Revision)

    def ListModels(
        self, request: api.ListModelsRequest, context: ServicerContext
    ) -> api.ListModelsResponse:
        catalog = self._parts.catalog
        models = [
            api.Model(
                id=bundle.served_name,
                name=bundle.manifest.name,
                procedures=bundle.manifest.temporal,
                validation=bundle.manifest.validation,
                is_default=any(catalog.default(each) is bundle for each in Procedure),
            )
            for bundle in catalog.bundles
        ]
        return api.ListModelsResponse(models=models)

    def _read(
        self, request: api.GetReportRequest | api.ExportReportRequest, context: ServicerContext
    ) -> StoredRevision:
        number = request.revision if request.HasField("revision") else None
        with self._parts.database.reading() as connection:
            row = row_of(connection, request.procedure_id)
            stored = revision_of(connection, row, number)
        record_access(self._parts.database, actor_of(context), Action.READ_REPORT, row.id)
        return stored

    def _try_chores(self, procedure_id: str) -> None:
        """Usually they are then done by the time of the answer. If not, they are tried again."""
        with suppress(ApiError):
            self._parts.chores.do(checked_id(procedure_id))
