"""Routes for a procedure's statements, and for the histology of its lesions."""

from google.protobuf.field_mask_pb2 import FieldMask

from endoparse_api.resources.histology import Addenda, NewHistology
from endoparse_api.resources.revisions import NewStatements
from endoparse_api.resources.statements import CurrentStatements
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc
from endoparse_gateway.rest.routes.procedures import IfMatch

router = authorized_router("Reports")


@router.get("/procedures/{id}/statements", **calls_rpc("GetStatements"))
async def get_statements(rpc: RouteRpc, id: str) -> CurrentStatements:
    """Returns the latest revision's statements, or those that wait for the first report."""
    return await rpc.call_as(CurrentStatements, procedure_id=id)


@router.patch("/procedures/{id}/statements", **calls_rpc("UpdateStatements"))
async def patch_statements(
    rpc: RouteRpc, id: str, body: NewStatements, if_match: IfMatch = None
) -> CurrentStatements:
    """Changes only the statements that are given. Before the first report, they wait for it."""
    mask = FieldMask(paths=sorted(body.model_fields_set)).ToJsonString()
    return await rpc.call_as(
        CurrentStatements, procedure_id=id, statements=body, update_mask=mask, etag=if_match
    )


@router.get("/procedures/{id}/addenda", **calls_rpc("ListAddenda"))
async def list_addenda(rpc: RouteRpc, id: str) -> Addenda:
    return await rpc.call_as(Addenda, procedure_id=id)


@router.post("/procedures/{id}/addenda", **calls_rpc("AddHistology"))
async def add_histology(
    rpc: RouteRpc, id: str, body: NewHistology, if_match: IfMatch = None
) -> Addenda:
    """Adds, corrects or retracts lesions' histology. Repeating a result changes nothing."""
    return await rpc.call_as(Addenda, procedure_id=id, results=body.results, etag=if_match)
