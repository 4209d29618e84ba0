"""`MediaService`: a report's pictures, clips and videos."""

from collections.abc import Iterator, Mapping

from grpc import ServicerContext

from endoparse.redaction.plan import Plan
from endoparse_api.convert import to_record
from endoparse_api.resources.media import ThumbnailQuery
from endoparse_api.v1 import media_pb2 as api
from endoparse_api.v1.media_pb2_grpc import MediaServiceServicer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.components import Components
from endoparse_report.review.revisions import read_revision
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_runtime.rpc.server import calling_actor


class MediaServicer(MediaServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database, self._media = components.database, components.media

    def ListPictures(
        self, request: api.ListPicturesRequest, context: ServicerContext
    ) -> api.ListPicturesResponse:
        row, stored = read_revision(self._database, request, calling_actor(context))
        return _list_pictures(self._media.pictures(row.id, stored.report))

    def ListThumbnails(
        self, request: api.ListThumbnailsRequest, context: ServicerContext
    ) -> api.ListPicturesResponse:
        procedure_id = parse_procedure_id(request.procedure_id)
        query = to_record(request, ThumbnailQuery)
        thumbnails = self._media.thumbnails(procedure_id, query)
        record_access(self._database, calling_actor(context), Action.READ_VIDEO, procedure_id)
        return _list_pictures(thumbnails)

    def GetClip(self, request: api.GetClipRequest, context: ServicerContext) -> api.VideoChunk:
        return self._clip(request, Action.READ_VIDEO, context)

    def GetWholeClip(
        self, request: api.GetWholeClipRequest, context: ServicerContext
    ) -> api.VideoChunk:
        return self._clip(request, Action.READ_WHOLE_VIDEO, context)

    def GetRedactedVideo(
        self, request: api.GetRedactedVideoRequest, context: ServicerContext
    ) -> Iterator[api.VideoChunk]:
        planned = self._plan(request.procedure_id, Action.READ_REDACTED_VIDEO, context)
        return self._media.video(*planned, is_redacted=True)

    def GetWholeVideo(
        self, request: api.GetWholeVideoRequest, context: ServicerContext
    ) -> Iterator[api.VideoChunk]:
        planned = self._plan(request.procedure_id, Action.READ_WHOLE_VIDEO, context)
        return self._media.video(*planned, is_redacted=False)

    def _clip(
        self,
        request: api.GetClipRequest | api.GetWholeClipRequest,
        action: Action,
        context: ServicerContext,
    ) -> api.VideoChunk:
        procedure_id, is_whole = (
            parse_procedure_id(request.procedure_id),
            action is Action.READ_WHOLE_VIDEO,
        )
        clip = self._media.clip(
            procedure_id, request.number, is_whole=is_whole, is_preview=request.is_preview
        )
        record_access(self._database, calling_actor(context), action, procedure_id)
        return clip

    def _plan(
        self, procedure_id: str, action: Action, context: ServicerContext
    ) -> tuple[str, Plan]:
        procedure_id = parse_procedure_id(procedure_id)
        planned = self._media.plan(procedure_id, is_whole=action is Action.READ_WHOLE_VIDEO)
        record_access(self._database, calling_actor(context), action, procedure_id)
        return planned


def _list_pictures(jpegs: Mapping[float, bytes]) -> api.ListPicturesResponse:
    pictures = (api.Picture(at_seconds=at, jpeg=jpegs[at]) for at in sorted(jpegs))
    return api.ListPicturesResponse(pictures=pictures)
