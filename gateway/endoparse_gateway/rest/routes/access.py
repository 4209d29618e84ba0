"""Routes for API keys, accounts and the audit record."""

from typing import Annotated

from fastapi import Query

from endoparse_api.resources.access import (
    Account,
    AccountLink,
    Accounts,
    AuditPage,
    AuditQuery,
    Key,
    Keys,
    NewKey,
)
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Access")


@router.post("/keys", status_code=201, **calls_rpc("CreateKey"))
async def create_key(rpc: RouteRpc, body: NewKey) -> Key:
    """Creates a key. Only this response holds the key's secret."""
    return await rpc.call_as(Key, **dict(body))


@router.get("/keys", **calls_rpc("ListKeys"))
async def list_keys(rpc: RouteRpc) -> Keys:
    return await rpc.call_as(Keys)


@router.delete("/keys/{name}", status_code=204, **calls_rpc("DeleteKey"))
async def revoke_key(rpc: RouteRpc, name: str) -> None:
    await rpc.call(name=name)


@router.get("/accounts", **calls_rpc("ListAccounts"))
async def list_accounts(rpc: RouteRpc) -> Accounts:
    """Lists the people who have signed in, and the keys that have been linked to an endoscopist."""
    return await rpc.call_as(Accounts)


@router.post("/accounts:link", **calls_rpc("LinkAccount"))
async def link_account(rpc: RouteRpc, body: AccountLink) -> Account:
    """Says which endoscopist an account is. Without `endoscopist_id`, it removes the link."""
    return await rpc.call_as(Account, **dict(body))


@router.get("/audit", **calls_rpc("ListAuditRecords"))
async def list_audit_records(rpc: RouteRpc, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """Lists who read, changed or erased what, newest first."""
    return await rpc.call_as(AuditPage, **dict(query))
