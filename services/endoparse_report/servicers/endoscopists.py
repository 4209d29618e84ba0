"""`EndoscopistService`: the roster."""

from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.endoscopists import EndoscopistDetails, Merge
from endoparse_api.v1 import endoscopists_pb2 as api
from endoparse_api.v1.endoscopists_pb2_grpc import EndoscopistServiceServicer
from endoparse_report.components import Components
from endoparse_report.endoscopists import changes
from endoparse_report.endoscopists.roster import build_roster, fetch_endoscopists
from endoparse_runtime.rpc.server import calling_actor


class EndoscopistServicer(EndoscopistServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database = components.database

    def ListEndoscopists(
        self, request: api.ListEndoscopistsRequest, context: ServicerContext
    ) -> api.Roster:
        with self._database.reading() as connection:
            people = fetch_endoscopists(connection)
        return to_message(build_roster(people.values()), api.Roster)

    def UpdateEndoscopist(
        self, request: api.UpdateEndoscopistRequest, context: ServicerContext
    ) -> api.Endoscopist:
        details, actor = to_record(request, EndoscopistDetails), calling_actor(context)
        person = changes.update_endoscopist(self._database, request.endoscopist_id, details, actor)
        return to_message(person, api.Endoscopist)

    def MergeEndoscopist(
        self, request: api.MergeEndoscopistRequest, context: ServicerContext
    ) -> api.Endoscopist:
        into, actor = str(to_record(request, Merge).into), calling_actor(context)
        person = changes.merge_endoscopist(self._database, request.endoscopist_id, into, actor)
        return to_message(person, api.Endoscopist)

    def UnmergeEndoscopist(
        self, request: api.UnmergeEndoscopistRequest, context: ServicerContext
    ) -> api.Endoscopist:
        actor = calling_actor(context)
        person = changes.unmerge_endoscopist(self._database, request.endoscopist_id, actor)
        return to_message(person, api.Endoscopist)
