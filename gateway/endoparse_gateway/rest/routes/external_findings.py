"""Routes for the findings that another system, such as a polyp detector, suggests."""

from endoparse_api.resources.external_findings import (
    ExternalFinding,
    ExternalFindings,
    NewExternalFindings,
)
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("External findings")
_PATH = "/procedures/{id}/external-findings"


@router.post(_PATH, status_code=204, **calls_rpc("PostExternalFindings"))
async def post_external_findings(rpc: RouteRpc, id: str, body: NewExternalFindings) -> None:
    """Stores findings as suggestions. Repeating one changes nothing."""
    await rpc.call(procedure_id=id, **dict(body))


@router.get(_PATH, **calls_rpc("ListExternalFindings"))
async def list_external_findings(rpc: RouteRpc, id: str) -> ExternalFindings:
    """Lists the findings in order of time. To confirm one, state a lesion that has its id."""
    return await rpc.call_as(ExternalFindings, procedure_id=id)


@router.post(_PATH + "/{finding_id}:dismiss", **calls_rpc("DismissExternalFinding"))
async def dismiss_external_finding(rpc: RouteRpc, id: str, finding_id: str) -> ExternalFinding:
    return await rpc.call_as(ExternalFinding, procedure_id=id, finding_id=finding_id)


@router.post(_PATH + "/{finding_id}:restore", **calls_rpc("RestoreExternalFinding"))
async def restore_external_finding(rpc: RouteRpc, id: str, finding_id: str) -> ExternalFinding:
    return await rpc.call_as(ExternalFinding, procedure_id=id, finding_id=finding_id)
