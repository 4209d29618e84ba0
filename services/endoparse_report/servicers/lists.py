"""`ListService`: a unit's list of exams."""

from typing import Literal

from grpc import ServicerContext

from endoparse.lists.table import TableFile
from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.lists import ListChange, ListOptions
from endoparse_api.v1 import lists_pb2 as api
from endoparse_api.v1.lists_pb2_grpc import ListServiceServicer
from endoparse_report.components import Components
from endoparse_report.lists.applying import apply_entry
from endoparse_report.lists.planning import plan_list
from endoparse_runtime.rpc.server import calling_actor


class ListServicer(ListServiceServicer):
    def __init__(self, components: Components) -> None:
        self._components = components

    def MatchList(self, request: api.MatchListRequest, context: ServicerContext) -> api.ListPlan:
        plan = plan_list(
            self._components.database,
            _table_file(request, "list_file"),
            _table_file(request, "lesions_file"),
            to_record(request, ListOptions),
            calling_actor(context),
        )
        return to_message(plan, api.ListPlan)

    def ApplyListEntry(
        self, request: api.ApplyListEntryRequest, context: ServicerContext
    ) -> api.ListOutcome:
        change, actor = to_record(request, ListChange), calling_actor(context)
        outcome = apply_entry(self._components, request.procedure_id, change, actor)
        return to_message(outcome, api.ListOutcome)


def _table_file(
    request: api.MatchListRequest, field: Literal["list_file", "lesions_file"]
) -> TableFile | None:
    file: api.ListFile = getattr(request, field)
    return TableFile(file.name, file.content) if request.HasField(field) else None
