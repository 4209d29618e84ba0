"""Routes for pictures and video."""

import base64
from typing import Annotated, Any

from fastapi import Path, Query, Response

from endoparse_api.resources.media import Picture, Pictures, ThumbnailQuery
from endoparse_api.v1.media_pb2 import ListPicturesResponse
from endoparse_gateway.rest.downloads import stream_file
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Pictures and video")

_MP4: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"video/mp4": {}}}},
}
ClipNumber = Annotated[int, Path(ge=0, lt=2**31)]
RevisionNumber = Annotated[int | None, Query(ge=1, lt=2**31)]


@router.get("/procedures/{id}/pictures", **calls_rpc("ListPictures"))
async def list_pictures(rpc: RouteRpc, id: str, revision: RevisionNumber = None) -> Pictures:
    """Returns the pictures of the revision's key frames, candidates and storyboard."""
    return _as_base64(await rpc.call(procedure_id=id, revision=revision))


@router.get("/procedures/{id}/thumbnails", **calls_rpc("ListThumbnails"))
async def list_thumbnails(
    rpc: RouteRpc, id: str, query: Annotated[ThumbnailQuery, Query()]
) -> Pictures:
    """Returns up to `count` small pictures, spread evenly from `from_seconds` to `to_seconds`.

    There is about one a second. Only frames that are safe to show under the latest revision have
    one. After the recording has expired, there are none.
    """
    return _as_base64(await rpc.call(procedure_id=id, **query.model_dump()))


@router.get("/procedures/{id}/clips/{number}", **_MP4, **calls_rpc("GetClip"))
@router.get(
    "/procedures/{id}/whole-clips/{number}",
    name="get_whole_clip",
    **_MP4,
    **calls_rpc("GetWholeClip"),
)
async def get_clip(
    rpc: RouteRpc, id: str, number: ClipNumber, is_preview: bool = False
) -> Response:
    """Returns ten seconds of video, from `start_seconds` + 10 × `number`.

    Frames from outside the body are black, except in a whole clip. A preview is quick to make. It
    is smaller, and has only the frames that the model was given.
    """
    clip = await rpc.call(procedure_id=id, number=number, is_preview=is_preview)
    return Response(clip.content, media_type="video/mp4")


@router.get("/procedures/{id}/redacted-video", **_MP4, **calls_rpc("GetRedactedVideo"))
async def get_redacted_video(rpc: RouteRpc, id: str) -> Response:
    """Returns the redacted video, for research.

    The first call starts encoding the video. Calls fail with `VIDEO_NOT_READY` until it is
    complete.
    """
    return await stream_file(rpc, "video/mp4", procedure_id=id)


@router.get("/procedures/{id}/whole-video", **_MP4, **calls_rpc("GetWholeVideo"))
async def get_whole_video(rpc: RouteRpc, id: str) -> Response:
    """Returns the whole analysed range, for training.

    The first call starts encoding the video. Calls fail with `VIDEO_NOT_READY` until it is
    complete.
    """
    return await stream_file(rpc, "video/mp4", procedure_id=id)


def _as_base64(found: ListPicturesResponse) -> Pictures:
    encoded = ((each.at_seconds, base64.b64encode(each.jpeg).decode()) for each in found.pictures)
    return Pictures(pictures=[Picture(at_seconds=at, jpeg_base64=jpeg) for at, jpeg in encoded])
