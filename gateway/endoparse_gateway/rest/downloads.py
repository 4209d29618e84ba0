"""Turns a gRPC stream of a file's chunks into an HTTP response."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse

from endoparse_gateway.rest.grpc_methods import Rpc
from endoparse_gateway.upstream import read_response


async def stream_file(rpc: Rpc, media_type: str, **fields: Any) -> StreamingResponse:
    """Calls a method whose responses each have `content`, and the whole file's `size_bytes`."""
    call = rpc.start(**fields)
    first = await read_response(call)

    async def contents() -> AsyncIterator[bytes]:
        try:
            yield first.content
            while (chunk := await read_response(call)) is not None:
                yield chunk.content
        finally:
            call.cancel()

    headers = {"Content-Length": str(first.size_bytes)}
    return StreamingResponse(contents(), media_type=media_type, headers=headers)
