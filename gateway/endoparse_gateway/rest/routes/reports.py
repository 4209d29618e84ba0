"""Routes for reports and their revisions."""

from typing import Annotated, Any

from fastapi import Query, Response

from endoparse.export.formats import Format
from endoparse.report import Report
from endoparse_api.resources import (
    KEPT_STATEMENTS,
    Edit,
    ProcedureResource,
    Revision,
    Revisions,
    Seen,
)
from endoparse_gateway.rest.grpc_methods import IdempotencyKey, TwinOfRoute, guarded_router, twin_of

router = guarded_router("Reports")


@router.get(
    "/procedures/{id}/report",
    response_model=Report,
    responses={200: {"content": {each.media_type.partition(";")[0]: {} for each in Format}}},
    **twin_of("ExportReport"),
)
async def get_report(
    twin: TwinOfRoute,
    id: str,
    format: Format = Format.JSON,
    revision: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    """Unless a revision is named: the latest signed one, or else the latest."""
    file = await twin.answer(procedure_id=id, revision=revision, format=format)
    headers = {"ETag": f'"{file.revision.etag}"', "Revision-Standing": file.revision.standing}
    return Response(file.content, media_type=file.media_type, headers=headers)


@router.get("/procedures/{id}/revisions", **twin_of("ListRevisions"))
async def list_revisions(twin: TwinOfRoute, id: str) -> Revisions:
    return await twin.record(Revisions, procedure_id=id)


@router.post("/procedures/{id}/revisions", status_code=201, **twin_of("EditReport"))
async def edit_report(
    twin: TwinOfRoute, id: str, body: Edit, idempotency_key: IdempotencyKey = None
) -> Revision:
    """The statements replace the earlier ones. `etag` is the procedure's."""
    return await twin.record(Revision, procedure_id=id, request_id=idempotency_key, **_fields(body))


@router.post("/procedures/{id}/revisions:preview", **twin_of("PreviewReport"))
async def preview_report(twin: TwinOfRoute, id: str, body: Edit) -> Report:
    """The report that this edit would make. Nothing is stored."""
    return await twin.record(Report, procedure_id=id, **_fields(body))


@router.post("/procedures/{id}/signatures", status_code=201, **twin_of("SignReport"))
async def sign_report(
    twin: TwinOfRoute, id: str, body: Seen, idempotency_key: IdempotencyKey = None
) -> Revision:
    """Makes a signed copy of the latest revision. `etag` is the procedure's."""
    return await twin.record(Revision, procedure_id=id, request_id=idempotency_key, **dict(body))


@router.post("/procedures/{id}/revisions:discard", **twin_of("DiscardDraft"))
async def discard_draft(twin: TwinOfRoute, id: str, body: Seen) -> ProcedureResource:
    """Discards the drafts that wait behind a signed report."""
    return await twin.record(ProcedureResource, procedure_id=id, **dict(body))


def _fields(edit: Edit) -> dict[str, Any]:
    """Protobuf cannot tell null from omitted, so the request names what null has cleared."""
    given = edit.statements.model_dump(include=set(KEPT_STATEMENTS), exclude_unset=True)
    return dict(edit) | {"cleared": [name for name, value in given.items() if value is None]}
