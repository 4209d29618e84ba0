"""Routes for installing model bundles and choosing the default."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import grpc
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.models import (
    DefaultChange,
    ModelDetails,
    NewDefault,
    ReviewFigures,
    Rollout,
)
from endoparse_api.v1.models_pb2 import InstallModelRequest
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc
from endoparse_gateway.upstream import get_response, read_response

router = authorized_router("Models")

_ZIP = "application/zip"
_ZIP_BODY = {"required": True, "content": {"application/octet-stream": {}}}


@router.get("/rollout", **calls_rpc("GetRollout"))
async def get_rollout(rpc: RouteRpc) -> Rollout:
    """Returns every bundle on offer, the default, and the default before it."""
    return await rpc.call_as(Rollout)


@router.get("/review-figures", **calls_rpc("GetReviewFigures"))
async def get_review_figures(rpc: RouteRpc) -> ReviewFigures:
    """Returns, for each bundle, how reviewers changed its cecum."""
    return await rpc.call_as(ReviewFigures)


@router.post("/models", **calls_rpc("InstallModel", requestBody=_ZIP_BODY))
async def install_model(rpc: RouteRpc, request: Request) -> ModelDetails:
    """Installs a bundle. The body is a zip file of its folder. The default does not change."""
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        message = "send the zip file as the body itself, not as a form"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    call = rpc.start_writing()
    try:
        # A write fails if the report service has ended the call. Its response gives the reason.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            async for block in request.stream():
                await call.write(InstallModelRequest(content=block))
            await call.done_writing()
        return to_record(await get_response(call), ModelDetails)
    finally:
        call.cancel()


@router.get(
    "/models/{name}/bundle",
    response_class=Response,
    responses={200: {"content": {_ZIP: {}}}},
    **calls_rpc("DownloadModel"),
)
async def download_model(rpc: RouteRpc, name: str) -> Response:
    """Returns the bundle with this id or name, as a zip file."""
    call = rpc.start(name=name)
    first = await read_response(call)

    async def contents() -> AsyncIterator[bytes]:
        try:
            yield first.content
            while (chunk := await read_response(call)) is not None:
                yield chunk.content
        finally:
            call.cancel()

    return StreamingResponse(contents(), media_type=_ZIP)


@router.delete("/models/{name}", status_code=204, **calls_rpc("DeleteModel"))
async def remove_model(rpc: RouteRpc, name: str) -> None:
    """Removes an installed bundle that is not in use. Its reports stay editable."""
    await rpc.call(name=name)


@router.put("/rollout/default", **calls_rpc("SetDefaultModel"))
async def set_default_model(rpc: RouteRpc, body: NewDefault) -> Rollout:
    """Makes a bundle the default. Fails with `MEASURES_LESS` if anything would be lost."""
    return await rpc.call_as(Rollout, **dict(body))


@router.post("/rollout:rollback", **calls_rpc("RollBackModel"))
async def roll_back_model(rpc: RouteRpc, body: DefaultChange | None = None) -> Rollout:
    """Undoes the latest change of the default."""
    return await rpc.call_as(Rollout, **dict(body or {}))
