"""Routes for orders and patients. Their numbers and ids are always in a body, never in a URL."""

from endoparse_api.resources.orders import (
    OrderCancellation,
    OrderChange,
    OrderMatch,
    OrderPage,
    OrderSearch,
    PatientMerge,
    PatientUpdate,
    Receipt,
)
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Orders")


@router.post("/orders", **calls_rpc("PutOrder"))
async def put_order(rpc: RouteRpc, body: OrderChange) -> Receipt:
    """Stores a new order, or changes the order that has these numbers."""
    return await rpc.call_as(Receipt, **dict(body))


@router.post("/orders:cancel", **calls_rpc("CancelOrder"))
async def cancel_order(rpc: RouteRpc, body: OrderCancellation) -> Receipt:
    """Cancels an order. A recording that names it then waits for a person."""
    return await rpc.call_as(Receipt, **dict(body))


@router.post("/orders:search", **calls_rpc("ListOrders"))
async def search_orders(rpc: RouteRpc, body: OrderSearch) -> OrderPage:
    return await rpc.call_as(OrderPage, **dict(body))


@router.delete("/orders/{id}", status_code=204, **calls_rpc("DeleteOrder"))
async def delete_order(rpc: RouteRpc, id: str) -> None:
    """Permanently erases an order. A procedure keeps what it has taken from it."""
    await rpc.call(id=id)


@router.get("/procedures/{id}/order", **calls_rpc("GetOrderMatch"))
async def get_order_match(rpc: RouteRpc, id: str) -> OrderMatch:
    """Returns the procedure's order, or the orders that it conflicts with."""
    return await rpc.call_as(OrderMatch, procedure_id=id)


@router.post("/patients:update", **calls_rpc("UpdatePatient"))
async def update_patient(rpc: RouteRpc, body: PatientUpdate) -> Receipt:
    """Corrects a patient's name, birth date or sex, in every order and procedure."""
    return await rpc.call_as(Receipt, **dict(body))


@router.post("/patients:merge", **calls_rpc("MergePatients"))
async def merge_patients(rpc: RouteRpc, body: PatientMerge) -> Receipt:
    """States that two ids are one person. Signed reports keep their signatures."""
    return await rpc.call_as(Receipt, **dict(body))
