"""Routes for pictures and video."""

import base64
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Path, Query, Response
from fastapi.responses import StreamingResponse

from endoparse_api.resources import Picture, Pictures
from endoparse_gateway.rest.grpc_methods import Twin, TwinOfRoute, guarded_router, twin_of
from endoparse_gateway.upstream import next_of

router = guarded_router("Pictures and video")

_MP4: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"video/mp4": {}}}},
}
ClipNumber = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("/procedures/{id}/pictures", **twin_of("ListPictures"))
async def list_pictures(
    twin: TwinOfRoute, id: str, revision: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Pictures:
    """Those of the revision's key frames and candidates."""
    found = (await twin.answer(procedure_id=id, revision=revision)).pictures
    encoded = ((each.at_seconds, base64.b64encode(each.jpeg).decode()) for each in found)
    return Pictures(pictures=[Picture(at_seconds=at, jpeg_base64=jpeg) for at, jpeg in encoded])


@router.get("/procedures/{id}/clips/{number}", **_MP4, **twin_of("GetClip"))
@router.get(
    "/procedures/{id}/whole-clips/{number}",
    name="get_whole_clip",
    **_MP4,
    **twin_of("GetWholeClip"),
)
async def get_clip(twin: TwinOfRoute, id: str, number: ClipNumber) -> Response:
    """Ten seconds from `start_seconds` + 10 × `number`. Only a whole clip shows the outside."""
    return Response(
        (await twin.answer(procedure_id=id, number=number)).content, media_type="video/mp4"
    )


@router.get("/procedures/{id}/redacted-video", **_MP4, **twin_of("GetRedactedVideo"))
async def get_redacted_video(twin: TwinOfRoute, id: str) -> Response:
    """For research. The first call starts making it; until it is made, `VIDEO_NOT_READY`."""
    return await _video(twin, id)


@router.get("/procedures/{id}/whole-video", **_MP4, **twin_of("GetWholeVideo"))
async def get_whole_video(twin: TwinOfRoute, id: str) -> Response:
    """All of the analysed range, for training. It is made as the redacted video is."""
    return await _video(twin, id)


async def _video(twin: Twin, procedure_id: str) -> Response:
    call = twin.start(procedure_id=procedure_id)
    first = await next_of(call)

    async def contents() -> AsyncIterator[bytes]:
        try:
            yield first.content
            while (chunk := await next_of(call)) is not None:
                yield chunk.content
        finally:
            call.cancel()

    headers = {"Content-Length": str(first.size_bytes)}
    return StreamingResponse(contents(), media_type="video/mp4", headers=headers)
