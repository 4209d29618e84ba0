"""Routes for a live room's statements."""

from endoparse_api.resources.rooms import CecumToUndo, NewCecum, StatedCecum
from endoparse_gateway.rest.grpc_methods import (
    IdempotencyKey,
    RouteRpc,
    authorized_router,
    calls_rpc,
)

router = authorized_router("Rooms")


@router.post("/procedures/{id}/cecum", **calls_rpc("StateCecum"))
async def state_cecum(
    rpc: RouteRpc, id: str, body: NewCecum | None = None, idempotency_key: IdempotencyKey = None
) -> StatedCecum:
    """States that the cecum is reached. If the exam has a stated time, that time is kept."""
    fields = dict(body or NewCecum())
    return await rpc.call_as(StatedCecum, procedure_id=id, request_id=idempotency_key, **fields)


@router.post("/procedures/{id}/cecum:undo", status_code=204, **calls_rpc("UndoCecum"))
async def undo_cecum(rpc: RouteRpc, id: str, body: CecumToUndo) -> None:
    """Takes a stated time back, until the report has been made."""
    await rpc.call(procedure_id=id, **dict(body))
