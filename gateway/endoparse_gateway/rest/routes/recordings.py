"""Routes for getting video in."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, NamedTuple

import grpc
from fastapi import Header, Query, Request
from starlette.requests import ClientDisconnect

from endoparse.video.files.part_names import MAX_COUNTER
from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import MAX_PARTS, Capture, Recording
from endoparse_api.v1.recordings_pb2 import UploadEnd, UploadHeader, UploadRecordingRequest
from endoparse_gateway.rest.grpc_methods import TwinOfRoute, guarded_router, twin_of
from endoparse_gateway.upstream import answer_of

router = guarded_router("Recordings")

_RANGE = re.compile(r"bytes ([0-9]{1,15})-([0-9]{1,15})/([0-9]{1,15})")
_MESSAGE_BYTES = 2**20
_VIDEO_BODY = {"required": True, "content": {"application/octet-stream": {}}}
PartNumber = Annotated[int, Query(ge=1, le=MAX_PARTS)]
Counter = Annotated[
    int | None,
    Query(ge=0, le=MAX_COUNTER, description="3 for part3.mp4. A skipped one is a missing part."),
]


class _Stretch(NamedTuple):
    offset_bytes: int
    # The whole part's, if it is known.
    size_bytes: int | None
    is_last: bool


@router.put("/procedures/{id}/recording", **twin_of("UploadRecording", requestBody=_VIDEO_BODY))
async def upload_recording(
    twin: TwinOfRoute,
    id: str,
    request: Request,
    part: PartNumber = 1,
    part_count: PartNumber = 1,
    counter: Counter = None,
    content_range: Annotated[str | None, Header(examples=["bytes 1000-4999/5000"])] = None,
) -> Recording:
    """The body is the video itself, or with `Content-Range` a stretch of it."""
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        message = "send the video as the body itself, not as a form"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    stretch = _stretch(content_range, request.headers.get("Content-Length"))
    header = UploadHeader(
        procedure_id=id,
        part=part,
        part_count=part_count,
        counter=counter,
        offset_bytes=stretch.offset_bytes,
        size_bytes=stretch.size_bytes,
    )
    call = twin.start_writing()
    try:
        # If ingest has ended the call, its answer says why.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            await call.write(UploadRecordingRequest(header=header))
            async for each in _messages(request, stretch.is_last):
                await call.write(each)
            await call.done_writing()
        return to_record(await answer_of(call), Recording)
    finally:
        call.cancel()


@router.get("/procedures/{id}/recording", **twin_of("GetRecording"))
async def get_recording(twin: TwinOfRoute, id: str) -> Recording:
    """Says what has been stored, and so where an upload should go on from."""
    return await twin.record(Recording, procedure_id=id)


@router.post("/procedures/{id}/recording:capture", **twin_of("StartCapture"))
async def start_capture(twin: TwinOfRoute, id: str, body: Capture) -> Recording:
    """Records from one of the operator's RTSP sources, until the recording is finished."""
    return await twin.record(Recording, procedure_id=id, source=body.source)


@router.post("/procedures/{id}/recording:finish", **twin_of("FinishRecording"))
async def finish_recording(twin: TwinOfRoute, id: str) -> Recording:
    """Ends live input, so that the report can be made."""
    return await twin.record(Recording, procedure_id=id)


def _stretch(content_range: str | None, content_length: str | None) -> _Stretch:
    length_bytes = None if content_length is None else min(int(content_length), 2**62)
    if content_range is None:
        return _Stretch(0, length_bytes, is_last=True)
    if found := _RANGE.fullmatch(content_range):
        first, last, size_bytes = map(int, found.groups())
        if first <= last < size_bytes and length_bytes in (None, last - first + 1):
            return _Stretch(first, size_bytes, is_last=last + 1 == size_bytes)
    message = "Content-Range must be `bytes FIRST-LAST/SIZE`, and agree with the body's length"
    raise ApiError(ErrorReason.INVALID_ARGUMENT, message)


async def _messages(request: Request, is_last: bool) -> AsyncIterator[UploadRecordingRequest]:
    held = bytearray()
    try:
        async for block in request.stream():
            held += block
            if len(held) >= _MESSAGE_BYTES:
                yield UploadRecordingRequest(data=bytes(held))
                held.clear()
    except ClientDisconnect:
        # What came is kept, but half a video must never pass for the whole.
        is_last = False
    yield UploadRecordingRequest(data=bytes(held))
    if is_last:
        yield UploadRecordingRequest(end=UploadEnd())
