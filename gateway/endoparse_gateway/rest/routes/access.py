"""Routes for API keys and the audit record."""

from typing import Annotated

from fastapi import Query

from endoparse_api.resources import AuditPage, AuditQuery, Key, Keys, NewKey
from endoparse_gateway.rest.grpc_methods import TwinOfRoute, guarded_router, twin_of

router = guarded_router("Access")


@router.post("/keys", status_code=201, **twin_of("CreateKey"))
async def create_key(twin: TwinOfRoute, body: NewKey) -> Key:
    """Only this answer holds the key's secret."""
    return await twin.record(Key, **dict(body))


@router.get("/keys", **twin_of("ListKeys"))
async def list_keys(twin: TwinOfRoute) -> Keys:
    return await twin.record(Keys)


@router.delete("/keys/{name}", status_code=204, **twin_of("DeleteKey"))
async def revoke_key(twin: TwinOfRoute, name: str) -> None:
    await twin.answer(name=name)


@router.get("/audit", **twin_of("ListAuditRecords"))
async def list_audit_records(twin: TwinOfRoute, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """Who read, changed or erased what, newest first."""
    return await twin.record(AuditPage, **dict(query))
