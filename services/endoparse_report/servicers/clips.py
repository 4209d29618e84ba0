"""`ClipService`: exams that arrive as several clips, and their stills."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.clips import ClipDescription, ClipToJoin, NewStill, OtherClip
from endoparse_api.resources.common import Seen
from endoparse_api.v1 import clips_pb2 as api
from endoparse_api.v1.clips_pb2_grpc import ClipServiceServicer
from endoparse_report.components import Components
from endoparse_runtime.rpc.server import calling_actor


class ClipServicer(ClipServiceServicer):
    def __init__(self, components: Components) -> None:
        self._joining, self._stills = components.joining, components.stills

    def DescribeClip(self, request: api.DescribeClipRequest, context: ServicerContext) -> Empty:
        self._joining.describe(request.procedure_id, to_record(request, ClipDescription))
        return Empty()

    def AddStill(self, request: api.AddStillRequest, context: ServicerContext) -> Empty:
        self._stills.add(to_record(request, NewStill))
        return Empty()

    def GetWaitingClips(
        self, request: api.GetWaitingClipsRequest, context: ServicerContext
    ) -> api.WaitingClips:
        waiting = self._stills.read_waiting(request.procedure_id, calling_actor(context))
        return to_message(waiting, api.WaitingClips)

    def JoinClip(self, request: api.JoinClipRequest, context: ServicerContext) -> api.JoinedClips:
        asked, actor = to_record(request, ClipToJoin), calling_actor(context)
        return api.JoinedClips(procedure_id=self._joining.join(request.procedure_id, asked, actor))

    def KeepClipApart(self, request: api.KeepClipApartRequest, context: ServicerContext) -> Empty:
        other_id = str(to_record(request, OtherClip).other_id)
        self._joining.keep_apart(request.procedure_id, other_id, calling_actor(context))
        return Empty()

    def AcceptStills(self, request: api.AcceptStillsRequest, context: ServicerContext) -> Empty:
        etag = to_record(request, Seen).etag
        self._stills.accept(request.procedure_id, etag, calling_actor(context))
        return Empty()

    def DeclineStills(self, request: api.DeclineStillsRequest, context: ServicerContext) -> Empty:
        etag = to_record(request, Seen).etag
        self._stills.decline(request.procedure_id, etag, calling_actor(context))
        return Empty()
