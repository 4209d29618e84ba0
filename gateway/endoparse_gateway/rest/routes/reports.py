"""Routes for reports and their revisions."""

from typing import Annotated, Any

from fastapi import Query, Response

from endoparse.export.formats import Format
from endoparse.report import Report
from endoparse_api.resources.common import Seen
from endoparse_api.resources.procedures import ProcedureResource
from endoparse_api.resources.revisions import Edit, Revision, Revisions
from endoparse_gateway.rest.grpc_methods import (
    IdempotencyKey,
    RouteRpc,
    authorized_router,
    calls_rpc,
)

router = authorized_router("Reports")


@router.get(
    "/procedures/{id}/report",
    response_model=Report,
    responses={200: {"content": {each.media_type.partition(";")[0]: {} for each in Format}}},
    **calls_rpc("ExportReport"),
)
async def get_report(
    rpc: RouteRpc,
    id: str,
    format: Format = Format.JSON,
    revision: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    """Returns a revision: by default the latest signed one, or the latest if none is signed."""
    file = await rpc.call(procedure_id=id, revision=revision, format=format)
    headers = {"ETag": f'"{file.revision.etag}"', "Revision-Standing": file.revision.standing}
    return Response(file.content, media_type=file.media_type, headers=headers)


@router.get("/procedures/{id}/revisions", **calls_rpc("ListRevisions"))
async def list_revisions(rpc: RouteRpc, id: str) -> Revisions:
    return await rpc.call_as(Revisions, procedure_id=id)


@router.post("/procedures/{id}/revisions", status_code=201, **calls_rpc("EditReport"))
async def edit_report(
    rpc: RouteRpc, id: str, body: Edit, idempotency_key: IdempotencyKey = None
) -> Revision:
    """Creates a revision whose statements replace the earlier ones. `etag` is the procedure's."""
    return await rpc.call_as(
        Revision, procedure_id=id, request_id=idempotency_key, **_edit_fields(body)
    )


@router.post("/procedures/{id}/revisions:preview", **calls_rpc("PreviewReport"))
async def preview_report(rpc: RouteRpc, id: str, body: Edit) -> Report:
    """Returns the report that this edit would create, without storing it."""
    return await rpc.call_as(Report, procedure_id=id, **_edit_fields(body))


@router.post("/procedures/{id}/signatures", status_code=201, **calls_rpc("SignReport"))
async def sign_report(
    rpc: RouteRpc, id: str, body: Seen, idempotency_key: IdempotencyKey = None
) -> Revision:
    """Makes a signed copy of the latest revision. `etag` is the procedure's."""
    return await rpc.call_as(Revision, procedure_id=id, request_id=idempotency_key, **dict(body))


@router.post("/procedures/{id}/revisions:discard", **calls_rpc("DiscardDraft"))
async def discard_draft(rpc: RouteRpc, id: str, body: Seen) -> ProcedureResource:
    """Discards the unsigned revisions that follow the signed report."""
    return await rpc.call_as(ProcedureResource, procedure_id=id, **dict(body))


def _edit_fields(edit: Edit) -> dict[str, Any]:
    return dict(edit) | {"cleared": edit.statements.cleared}
