"""Routes for uploading and capturing video."""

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
from endoparse_api.resources.recordings import MAX_PARTS, Capture, Recording
from endoparse_api.v1.recordings_pb2 import UploadEnd, UploadHeader, UploadRecordingRequest
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc
from endoparse_gateway.upstream import get_response

router = authorized_router("Recordings")

_RANGE = re.compile(r"bytes ([0-9]{1,15})-([0-9]{1,15})/([0-9]{1,15})")
_MESSAGE_BYTES = 2**20
_VIDEO_BODY = {"required": True, "content": {"application/octet-stream": {}}}
PartNumber = Annotated[int, Query(ge=1, le=MAX_PARTS)]
Counter = Annotated[
    int | None,
    Query(ge=0, le=MAX_COUNTER, description="3 for part3.mp4. A skipped one is a missing part."),
]


class _ByteRange(NamedTuple):
    offset_bytes: int
    # The size of the whole part, if it is known.
    size_bytes: int | None
    is_last: bool


@router.put("/procedures/{id}/recording", **calls_rpc("UploadRecording", requestBody=_VIDEO_BODY))
async def upload_recording(
    rpc: RouteRpc,
    id: str,
    request: Request,
    part: PartNumber = 1,
    part_count: PartNumber = 1,
    counter: Counter = None,
    content_range: Annotated[str | None, Header(examples=["bytes 1000-4999/5000"])] = None,
) -> Recording:
    """Uploads a video. The body is the file itself or, with `Content-Range`, some of its bytes."""
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        message = "send the video as the body itself, not as a form"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    byte_range = _parse_range(content_range, request.headers.get("Content-Length"))
    header = UploadHeader(
        procedure_id=id,
        part=part,
        part_count=part_count,
        counter=counter,
        offset_bytes=byte_range.offset_bytes,
        size_bytes=byte_range.size_bytes,
    )
    call = rpc.start_writing()
    try:
        # A write fails if the ingest service has ended the call. Its response gives the reason.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            await call.write(UploadRecordingRequest(header=header))
            async for each in _read_body(request, byte_range.is_last):
                await call.write(each)
            await call.done_writing()
        return to_record(await get_response(call), Recording)
    finally:
        call.cancel()


@router.get("/procedures/{id}/recording", **calls_rpc("GetRecording"))
async def get_recording(rpc: RouteRpc, id: str) -> Recording:
    """Returns what has been stored, which tells a client where to resume an upload."""
    return await rpc.call_as(Recording, procedure_id=id)


@router.post("/procedures/{id}/recording:capture", **calls_rpc("StartCapture"))
async def start_capture(rpc: RouteRpc, id: str, body: Capture) -> Recording:
    """Records from one of the operator's RTSP sources, until the recording is finished."""
    return await rpc.call_as(Recording, procedure_id=id, source=body.source)


@router.post("/procedures/{id}/recording:finish", **calls_rpc("FinishRecording"))
async def finish_recording(rpc: RouteRpc, id: str) -> Recording:
    """Ends live input, so that the report can be made."""
    return await rpc.call_as(Recording, procedure_id=id)


def _parse_range(content_range: str | None, content_length: str | None) -> _ByteRange:
    length_bytes = None if content_length is None else min(int(content_length), 2**62)
    if content_range is None:
        return _ByteRange(0, length_bytes, is_last=True)
    if found := _RANGE.fullmatch(content_range):
        first, last, size_bytes = map(int, found.groups())
        if first <= last < size_bytes and length_bytes in (None, last - first + 1):
            return _ByteRange(first, size_bytes, is_last=last + 1 == size_bytes)
    message = "Content-Range must be `bytes FIRST-LAST/SIZE`, and agree with the body's length"
    raise ApiError(ErrorReason.INVALID_ARGUMENT, message)


async def _read_body(request: Request, is_last: bool) -> AsyncIterator[UploadRecordingRequest]:
    buffer = bytearray()
    try:
        async for block in request.stream():
            buffer += block
            if len(buffer) >= _MESSAGE_BYTES:
                yield UploadRecordingRequest(data=bytes(buffer))
                buffer.clear()
    except ClientDisconnect:
        # The bytes received are kept, but the part must not be marked as complete.
        is_last = False
    yield UploadRecordingRequest(data=bytes(buffer))
    if is_last:
        yield UploadRecordingRequest(end=UploadEnd())
