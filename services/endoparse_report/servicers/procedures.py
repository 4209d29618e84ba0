"""`ProcedureService`."""

from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse.context import Context
from endoparse.export.formats import Format, render
from endoparse.timeline.labels import Procedure
from endoparse_api import resources
from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceServicer
from endoparse_api.v1.report_pb2 import Report
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Parts
from endoparse_report.pending_tasks import VideoRemainsError
from endoparse_report.procedures.listing import procedure_of, read_procedure, search
from endoparse_report.procedures.matching import require_fileable
from endoparse_report.procedures.store import row_of
from endoparse_report.review.revisions import read_revision, revisions_of
from endoparse_runtime.procedure_ids import checked_id
from endoparse_runtime.rpc.server import calling_actor


class ProcedureServicer(ProcedureServiceServicer):
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def CreateProcedure(
        self, request: api.CreateProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        new = to_record(request.procedure, resources.NewProcedure)
        self._parts.catalog.choose(new.model, new.procedure)
        procedure_id = self._parts.procedures.create(
            new, request.request_id, calling_actor(context)
        )
        return to_message(procedure_of(self._parts.database, procedure_id), api.Procedure)

    def GetProcedure(
        self, request: api.GetProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        return self._procedure(request.procedure_id, context)

    def ListProcedures(
        self, request: api.ListProceduresRequest, context: ServicerContext
    ) -> api.ListProceduresResponse:
        wanted = to_record(request, resources.ProcedureSearch)
        page = search(self._parts.database, wanted, calling_actor(context))
        return to_message(page, api.ListProceduresResponse)

    def DeleteProcedure(
        self, request: api.DeleteProcedureRequest, context: ServicerContext
    ) -> Empty:
        self._parts.erasure.erase(request.procedure_id, request.etag, calling_actor(context))
        self._finish_erasing(request.procedure_id)
        return Empty()

    def CancelProcedure(
        self, request: api.CancelProcedureRequest, context: ServicerContext
    ) -> Empty:
        self._parts.erasure.cancel(request.procedure_id, calling_actor(context))
        self._finish_erasing(request.procedure_id)
        return Empty()

    def WatchProcedure(
        self, request: api.WatchProcedureRequest, context: ServicerContext
    ) -> Iterator[api.Event]:
        procedure_id = self._parts.procedures.row(request.procedure_id).id
        record_access(self._parts.database, calling_actor(context), Action.WATCH, procedure_id)
        yield from self._parts.events.watch(procedure_id, request.last_event_id, context.is_active)

    def ReanalyzeProcedure(
        self, request: api.ReanalyzeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        asked = to_record(request, resources.Reanalysis)
        self._parts.runs.reanalyze(request.procedure_id, asked, calling_actor(context))
        # The job has usually started by the time of the answer. If not, it is tried again.
        with suppress(ApiError):
            self._parts.chores.do(checked_id(request.procedure_id))
        return self._procedure(request.procedure_id, context)

    def UpdateContext(
        self, request: api.UpdateContextRequest, context: ServicerContext
    ) -> api.Procedure:
        given, actor = to_record(request.context, Context), calling_actor(context)
        paths = request.update_mask.paths if request.HasField("update_mask") else None
        self._parts.matching.change_context(request.procedure_id, given, paths, request.etag, actor)
        return self._procedure(request.procedure_id, context)

    def AddRecordedContext(
        self, request: api.AddRecordedContextRequest, context: ServicerContext
    ) -> Empty:
        header = to_record(request.context, Context)
        self._parts.matching.add_recorded(request.procedure_id, header, calling_actor(context))
        return Empty()

    def ExcludeProcedure(
        self, request: api.ExcludeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        reason, actor = to_record(request, resources.NewExclusion).reason, calling_actor(context)
        self._parts.exclusions.exclude(request.procedure_id, reason, request.etag, actor)
        return self._procedure(request.procedure_id, context)

    def IncludeProcedure(
        self, request: api.IncludeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        self._parts.exclusions.include(request.procedure_id, request.etag, calling_actor(context))
        return self._procedure(request.procedure_id, context)

    def SplitProcedure(
        self, request: api.SplitProcedureRequest, context: ServicerContext
    ) -> api.ListProceduresResponse:
        asked = to_record(request, resources.Split)
        made = self._parts.splitting.split(request.procedure_id, asked, calling_actor(context))
        return api.ListProceduresResponse(
            procedures=[self._procedure(each, context) for each in made]
        )

    def GetReport(self, request: api.GetReportRequest, context: ServicerContext) -> Report:
        _, stored = read_revision(self._parts.database, request, calling_actor(context))
        return to_message(stored.report, Report)

    def ExportReport(
        self, request: api.ExportReportRequest, context: ServicerContext
    ) -> api.ExportedReport:
        if request.format not in tuple(Format):
            raise ApiError(ErrorReason.INVALID_ARGUMENT, f"format: one of {', '.join(Format)}")
        row, stored = read_revision(self._parts.database, request, calling_actor(context))
        form, content = Format(request.format), stored.report_json.encode()
        if form is not Format.JSON:
            if form in (Format.FHIR, Format.HL7):
                require_fileable(row, stored.report)
            pictures = (
                self._parts.media.pictures(row.id, stored.report) if form.needs_pictures else {}
            )
            content = render(form, stored.as_it_stands(row), pictures, self._parts.export_options)
        revision = to_message(stored.revision, api.Revision)
        return api.ExportedReport(content=content, media_type=form.media_type, revision=revision)

    def ListRevisions(
        self, request: api.ListRevisionsRequest, context: ServicerContext
    ) -> api.ListRevisionsResponse:
        with self._parts.database.reading() as connection:
            row = row_of(connection, request.procedure_id)
            found = resources.Revisions(revisions=revisions_of(connection, row))
        record_access(self._parts.database, calling_actor(context), Action.READ, row.id)
        return to_message(found, api.ListRevisionsResponse)

    def EditReport(self, request: api.EditReportRequest, context: ServicerContext) -> api.Revision:
        edit, actor = to_record(request, resources.Edit), calling_actor(context)
        made = self._parts.authoring.edit(
            request.procedure_id, edit, request.cleared, request.request_id, actor
        )
        return to_message(made, api.Revision)

    def PreviewReport(self, request: api.PreviewReportRequest, context: ServicerContext) -> Report:
        edit = to_record(request, resources.Edit)
        report = self._parts.authoring.preview(request.procedure_id, edit, request.cleared)
        procedure_id = checked_id(request.procedure_id)
        record_access(
            self._parts.database, calling_actor(context), Action.READ_REPORT, procedure_id
        )
        return to_message(report, Report)

    def SignReport(self, request: api.SignReportRequest, context: ServicerContext) -> api.Revision:
        etag, actor = to_record(request, resources.Seen).etag, calling_actor(context)
        made = self._parts.authoring.sign(request.procedure_id, etag, request.request_id, actor)
        return to_message(made, api.Revision)

    def DiscardDraft(
        self, request: api.DiscardDraftRequest, context: ServicerContext
    ) -> api.Procedure:
        etag = to_record(request, resources.Seen).etag
        self._parts.authoring.discard_draft(request.procedure_id, etag, calling_actor(context))
        return self._procedure(request.procedure_id, context)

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

    def _procedure(self, procedure_id: str, context: ServicerContext) -> api.Procedure:
        found = read_procedure(self._parts.database, procedure_id, calling_actor(context))
        return to_message(found, api.Procedure)

    def _finish_erasing(self, procedure_id: str) -> None:
        """A caller must not be told of success while the video is still stored."""
        try:
            self._parts.chores.do(checked_id(procedure_id))
        except ApiError as error:
            if isinstance(error, VideoRemainsError):
                raise
