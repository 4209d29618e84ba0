"""Routes for the outbox."""

from typing import Annotated

from fastapi import Query

from endoparse_api.resources import Delivery, DeliveryPage, DeliveryQuery
from endoparse_gateway.rest.grpc_methods import TwinOfRoute, guarded_router, twin_of

router = guarded_router("Deliveries")


@router.get("/deliveries", **twin_of("ListDeliveries"))
async def list_deliveries(
    twin: TwinOfRoute, query: Annotated[DeliveryQuery, Query()]
) -> DeliveryPage:
    return await twin.record(DeliveryPage, **dict(query))


@router.post("/deliveries/{id}:replay", **twin_of("ReplayDelivery"))
async def replay_delivery(twin: TwinOfRoute, id: str) -> Delivery:
    """Tries a parked or pending delivery again at once, with the same bytes."""
    return await twin.record(Delivery, delivery_id=id)


@router.post("/deliveries/{id}:discard", **twin_of("DiscardDelivery"))
async def discard_delivery(twin: TwinOfRoute, id: str) -> Delivery:
    """Gives a parked or pending delivery up, so that those behind it can go."""
    return await twin.record(Delivery, delivery_id=id)
