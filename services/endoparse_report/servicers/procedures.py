"""`ProcedureService`: procedures, their reports and their review."""

from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse.context import Context
from endoparse.export.formats import Format, render
from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.common import Seen
from endoparse_api.resources.models import ModelState
from endoparse_api.resources.procedures import (
    NewExclusion,
    NewProcedure,
    ProcedureSearch,
    Reanalysis,
    Split,
)
from endoparse_api.resources.revisions import Edit, Revisions
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceServicer
from endoparse_api.v1.report_pb2 import Report
from endoparse_report.access.audit import Action, record_access
from endoparse_report.clips.store import fetch_remaining
from endoparse_report.components import Components
from endoparse_report.pending_tasks import VideoRemainsError
from endoparse_report.procedures.listing import get_procedure, read_procedure, search
from endoparse_report.procedures.matching import require_fileable
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.review.revisions import list_revisions, read_revision
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_runtime.rpc.server import calling_actor


class ProcedureServicer(ProcedureServiceServicer):
    def __init__(self, components: Components) -> None:
        self._components = components

    def CreateProcedure(
        self, request: api.CreateProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        new = to_record(request.procedure, NewProcedure)
        self._components.models.choose(new.model, new.procedure)
        procedure_id = self._components.store.create(
            new, request.request_id, calling_actor(context)
        )
        # A caller that chooses the id, as a connector or a list does, sends its own recording.
        if not new.id:
            self._components.orders.offer_waiting(procedure_id, calling_actor(context))
        created = get_procedure(self._components.database, procedure_id, as_created=True)
        return to_message(created, api.Procedure)

    def GetProcedure(
        self, request: api.GetProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        return self._procedure(request.procedure_id, context)

    def ListProcedures(
        self, request: api.ListProceduresRequest, context: ServicerContext
    ) -> api.ListProceduresResponse:
        wanted = to_record(request, ProcedureSearch)
        page = search(self._components.database, wanted, calling_actor(context))
        return to_message(page, api.ListProceduresResponse)

    def DeleteProcedure(
        self, request: api.DeleteProcedureRequest, context: ServicerContext
    ) -> Empty:
        self._components.erasure.erase(request.procedure_id, request.etag, calling_actor(context))
        self._finish_erasing(request.procedure_id)
        return Empty()

    def CancelProcedure(
        self, request: api.CancelProcedureRequest, context: ServicerContext
    ) -> Empty:
        self._components.erasure.cancel(request.procedure_id, calling_actor(context))
        self._finish_erasing(request.procedure_id)
        return Empty()

    def WatchProcedure(
        self, request: api.WatchProcedureRequest, context: ServicerContext
    ) -> Iterator[api.Event]:
        procedure_id = self._components.store.row(request.procedure_id).id
        record_access(self._components.database, calling_actor(context), Action.WATCH, procedure_id)
        yield from self._components.events.watch(
            procedure_id, request.last_event_id, context.is_active
        )

    def ReanalyzeProcedure(
        self, request: api.ReanalyzeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        asked = to_record(request, Reanalysis)
        self._components.runs.reanalyze(request.procedure_id, asked, calling_actor(context))
        # Start the job now, so that it has begun by the answer. A failed start is retried later.
        with suppress(ApiError):
            self._components.tasks.perform(parse_procedure_id(request.procedure_id))
        return self._procedure(request.procedure_id, context)

    def UpdateContext(
        self, request: api.UpdateContextRequest, context: ServicerContext
    ) -> api.Procedure:
        given, actor = to_record(request.context, Context), calling_actor(context)
        paths = request.update_mask.paths if request.HasField("update_mask") else None
        self._components.matching.change_context(
            request.procedure_id, given, paths, request.etag, actor
        )
        return self._procedure(request.procedure_id, context)

    def AddRecordedContext(
        self, request: api.AddRecordedContextRequest, context: ServicerContext
    ) -> Empty:
        header = to_record(request.context, Context)
        # A clip's corrected header concerns the procedure that the clip has been joined into.
        with self._components.database.reading() as connection:
            procedure_id = fetch_remaining(connection, request.procedure_id).id
        self._components.matching.add_recorded(procedure_id, header, calling_actor(context))
        return Empty()

    def ExcludeProcedure(
        self, request: api.ExcludeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        reason, actor = to_record(request, NewExclusion).reason, calling_actor(context)
        self._components.exclusions.exclude(request.procedure_id, reason, request.etag, actor)
        return self._procedure(request.procedure_id, context)

    def IncludeProcedure(
        self, request: api.IncludeProcedureRequest, context: ServicerContext
    ) -> api.Procedure:
        self._components.exclusions.include(
            request.procedure_id, request.etag, calling_actor(context)
        )
        return self._procedure(request.procedure_id, context)

    def SplitProcedure(
        self, request: api.SplitProcedureRequest, context: ServicerContext
    ) -> api.ListProceduresResponse:
        asked = to_record(request, Split)
        made = self._components.splitting.split(request.procedure_id, asked, calling_actor(context))
        return api.ListProceduresResponse(
            procedures=[self._procedure(each, context) for each in made]
        )

    def GetReport(self, request: api.GetReportRequest, context: ServicerContext) -> Report:
        _, stored = read_revision(self._components.database, request, calling_actor(context))
        return to_message(stored.report, Report)

    def ExportReport(
        self, request: api.ExportReportRequest, context: ServicerContext
    ) -> api.ExportedReport:
        if request.format not in tuple(Format):
            raise ApiError(ErrorReason.INVALID_ARGUMENT, f"format: one of {', '.join(Format)}")
        row, stored = read_revision(self._components.database, request, calling_actor(context))
        form, content = Format(request.format), stored.report_json.encode()
        if form is not Format.JSON:
            if form in (Format.FHIR, Format.HL7):
                require_fileable(row, stored.report)
            pictures = (
                self._components.media.pictures(row.id, stored.report)
                if form.needs_pictures
                else {}
            )
            content = render(
                form, stored.for_download(row), pictures, self._components.export_options
            )
        revision = to_message(stored.revision, api.Revision)
        return api.ExportedReport(content=content, media_type=form.media_type, revision=revision)

    def ListRevisions(
        self, request: api.ListRevisionsRequest, context: ServicerContext
    ) -> api.ListRevisionsResponse:
        with self._components.database.reading() as connection:
            row = fetch_procedure(connection, request.procedure_id)
            found = Revisions(revisions=list_revisions(connection, row))
        record_access(self._components.database, calling_actor(context), Action.READ, row.id)
        return to_message(found, api.ListRevisionsResponse)

    def EditReport(self, request: api.EditReportRequest, context: ServicerContext) -> api.Revision:
        edit, actor = to_record(request, Edit), calling_actor(context)
        made = self._components.authoring.edit(
            request.procedure_id, edit, request.cleared, request.request_id, actor
        )
        return to_message(made, api.Revision)

    def PreviewReport(self, request: api.PreviewReportRequest, context: ServicerContext) -> Report:
        edit = to_record(request, Edit)
        report = self._components.authoring.preview(request.procedure_id, edit, request.cleared)
        procedure_id = parse_procedure_id(request.procedure_id)
        record_access(
            self._components.database, calling_actor(context), Action.READ_REPORT, procedure_id
        )
        return to_message(report, Report)

    def SignReport(self, request: api.SignReportRequest, context: ServicerContext) -> api.Revision:
        etag, actor = to_record(request, Seen).etag, calling_actor(context)
        made = self._components.authoring.sign(
            request.procedure_id, etag, request.request_id, actor
        )
        return to_message(made, api.Revision)

    def DiscardDraft(
        self, request: api.DiscardDraftRequest, context: ServicerContext
    ) -> api.Procedure:
        etag = to_record(request, Seen).etag
        self._components.authoring.discard_draft(request.procedure_id, etag, calling_actor(context))
        return self._procedure(request.procedure_id, context)

    def ListModels(
        self, request: api.ListModelsRequest, context: ServicerContext
    ) -> api.ListModelsResponse:
        models = [
            api.Model(
                id=each.id,
                name=each.name,
                procedures=[network.procedure for network in each.networks],
                validation=each.validation,
                is_default=any(network.is_default for network in each.networks),
            )
            for each in self._components.models.offer().rollout().models
            if each.state is ModelState.READY
        ]
        return api.ListModelsResponse(models=models)

    def _procedure(self, procedure_id: str, context: ServicerContext) -> api.Procedure:
        found = read_procedure(self._components.database, procedure_id, calling_actor(context))
        return to_message(found, api.Procedure)

    def _finish_erasing(self, procedure_id: str) -> None:
        """Erase the video now, and fail if it remains. Other failures are only retried later."""
        try:
            self._components.tasks.perform(parse_procedure_id(procedure_id))
        except ApiError as error:
            if isinstance(error, VideoRemainsError):
                raise
