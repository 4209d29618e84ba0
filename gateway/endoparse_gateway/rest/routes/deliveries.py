"""Routes for the outbox."""

from typing import Annotated

from fastapi import Query

from endoparse_api.resources.deliveries import Delivery, DeliveryPage, DeliveryQuery
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Deliveries")


@router.get("/deliveries", **calls_rpc("ListDeliveries"))
async def list_deliveries(rpc: RouteRpc, query: Annotated[DeliveryQuery, Query()]) -> DeliveryPage:
    return await rpc.call_as(DeliveryPage, **dict(query))


@router.post("/deliveries/{id}:replay", **calls_rpc("ReplayDelivery"))
async def replay_delivery(rpc: RouteRpc, id: str) -> Delivery:
    """Sends a parked or pending delivery again now, with the same bytes."""
    return await rpc.call_as(Delivery, delivery_id=id)


@router.post("/deliveries/{id}:discard", **calls_rpc("DiscardDelivery"))
async def discard_delivery(rpc: RouteRpc, id: str) -> Delivery:
    """Abandons a parked or pending delivery, so that those queued behind it can be sent."""
    return await rpc.call_as(Delivery, delivery_id=id)


@router.post("/deliveries/{id}:confirmRemoval", **calls_rpc("ConfirmRemoval"))
async def confirm_removal(rpc: RouteRpc, id: str) -> Delivery:
    """Records that a person has removed the delivery's `removals` from the PACS."""
    return await rpc.call_as(Delivery, delivery_id=id)
