"""`StatementService` and `HistologyService`: what a person states, and what a pathologist adds."""

from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.histology import NewHistology
from endoparse_api.resources.revisions import NewStatements
from endoparse_api.v1 import histology_pb2, statements_pb2
from endoparse_api.v1.histology_pb2_grpc import HistologyServiceServicer
from endoparse_api.v1.statements_pb2_grpc import StatementServiceServicer
from endoparse_report.components import Components
from endoparse_runtime.rpc.server import calling_actor


class StatementServicer(StatementServiceServicer):
    def __init__(self, components: Components) -> None:
        self._authoring = components.authoring

    def GetStatements(
        self, request: statements_pb2.GetStatementsRequest, context: ServicerContext
    ) -> statements_pb2.CurrentStatements:
        current = self._authoring.read_statements(request.procedure_id, calling_actor(context))
        return to_message(current, statements_pb2.CurrentStatements)

    def UpdateStatements(
        self, request: statements_pb2.UpdateStatementsRequest, context: ServicerContext
    ) -> statements_pb2.CurrentStatements:
        new, actor = to_record(request.statements, NewStatements), calling_actor(context)
        current = self._authoring.update_statements(
            request.procedure_id, new, request.update_mask.paths, request.etag, actor
        )
        return to_message(current, statements_pb2.CurrentStatements)


class HistologyServicer(HistologyServiceServicer):
    def __init__(self, components: Components) -> None:
        self._histology = components.histology

    def AddHistology(
        self, request: histology_pb2.AddHistologyRequest, context: ServicerContext
    ) -> histology_pb2.Addenda:
        results, actor = to_record(request, NewHistology).results, calling_actor(context)
        addenda = self._histology.add(request.procedure_id, results, request.etag, actor)
        return to_message(addenda, histology_pb2.Addenda)

    def ListAddenda(
        self, request: histology_pb2.ListAddendaRequest, context: ServicerContext
    ) -> histology_pb2.Addenda:
        addenda = self._histology.read(request.procedure_id, calling_actor(context))
        return to_message(addenda, histology_pb2.Addenda)
