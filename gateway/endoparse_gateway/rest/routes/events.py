"""The route that streams a procedure's live findings as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Header, Response
from fastapi.responses import StreamingResponse

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError
from endoparse_api.resources import (
    Event,
    EventId,
    ProcedureResource,
    State,
)
from endoparse_gateway.rest.grpc_methods import (
    RouteRpc,
    authorized_router,
    calls_rpc,
)
from endoparse_gateway.upstream import read_response

router = authorized_router("Procedures")

# Proxies close a connection that has been quiet for a minute or so.
_KEEP_ALIVE_SECONDS = 15


@router.get(
    "/procedures/{id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {"text/event-stream": {}}},
        204: {"description": "The last event has been received"},
    },
    **calls_rpc("WatchProcedure"),
)
async def watch_procedure(
    rpc: RouteRpc,
    id: str,
    last_event_id: Annotated[EventId | None, Header()] = None,
) -> Response:
    """Server-sent `findings` events, and at last an `outcome`."""
    procedure = await replace(rpc, name="GetProcedure").call_as(ProcedureResource, procedure_id=id)
    events = _events(rpc.start(procedure_id=id, last_event_id=last_event_id))
    if procedure.state not in (State.COMPLETED, State.FAILED):
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(
            _until_cut_off(events), media_type="text/event-stream", headers=headers
        )
    content = "".join([text async for text in events])
    # 204 is what stops a browser from connecting again.
    return Response(content, media_type="text/event-stream") if content else Response(None, 204)


async def _until_cut_off(events: AsyncGenerator[str]) -> AsyncIterator[str]:
    """After a break the client connects again, and that call's answer says what is wrong."""
    with suppress(ApiError):
        async with aclosing(events):
            async for text in events:
                yield text


async def _events(call: Any) -> AsyncGenerator[str]:
    reading = asyncio.create_task(read_response(call))
    try:
        while True:
            await asyncio.wait([reading], timeout=_KEEP_ALIVE_SECONDS)
            if not reading.done():
                yield ": waiting\n\n"
                continue
            if reading.result() is None:
                return
            event = to_record(reading.result(), Event)
            name = "outcome" if event.outcome else "findings"
            data = getattr(event, name).model_dump_json()
            yield f"id: {event.id}\nevent: {name}\ndata: {data}\n\n"
            reading = asyncio.create_task(read_response(call))
    finally:
        reading.cancel()
        call.cancel()
