"""`RoomService`: what the people in a live room state."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.convert import to_record
from endoparse_api.resources.rooms import CecumToUndo, NewCecum
from endoparse_api.v1 import rooms_pb2 as api
from endoparse_api.v1.rooms_pb2_grpc import RoomServiceServicer
from endoparse_report.components import Components
from endoparse_runtime.rpc.server import calling_actor


class RoomServicer(RoomServiceServicer):
    def __init__(self, components: Components) -> None:
        self._button = components.cecum_button

    def StateCecum(
        self, request: api.StateCecumRequest, context: ServicerContext
    ) -> api.StatedCecum:
        new, actor = to_record(request, NewCecum), calling_actor(context)
        at_seconds = self._button.press(request.procedure_id, new, request.request_id, actor)
        return api.StatedCecum(at_seconds=at_seconds)

    def UndoCecum(self, request: api.UndoCecumRequest, context: ServicerContext) -> Empty:
        at_seconds = to_record(request, CecumToUndo).at_seconds
        self._button.undo(request.procedure_id, at_seconds, calling_actor(context))
        return Empty()
