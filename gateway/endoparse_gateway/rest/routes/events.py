"""The route that streams a procedure's live findings as server-sent events.

FastAPI encodes the events, and sends a keep-alive comment after 15 s of silence.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from anyio import BrokenResourceError
from fastapi import Depends, Header, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError
from endoparse_api.resources.procedures import Event, EventId, ProcedureResource, State
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc
from endoparse_gateway.upstream import read_response

router = authorized_router("Procedures")


async def _open_events(
    rpc: RouteRpc,
    id: str,
    response: Response,
    last_event_id: Annotated[EventId | None, Header()] = None,
) -> AsyncIterator[AsyncIterator[Event]]:
    """This is a dependency so that it runs before the stream starts, and can set the status."""
    procedure = await replace(rpc, name="GetProcedure").call_as(ProcedureResource, procedure_id=id)
    call = rpc.start(procedure_id=id, last_event_id=last_event_id)
    try:
        if procedure.state not in (State.COMPLETED, State.FAILED):
            yield _read_events(call)
            return
        # Read every event first, so that an outage gives 503 and is not taken for the end.
        events = [event async for event in _read_events(call)]
        if not events:
            # A browser stops reconnecting when it gets 204.
            response.status_code = 204
        yield _replay(events)
    except* BrokenResourceError:
        # FastAPI raises this if the client hangs up while an event is waiting to be sent.
        pass
    finally:
        call.cancel()


@router.get(
    "/procedures/{id}/events",
    response_class=EventSourceResponse,
    responses={204: {"description": "The last event has been received"}},
    **calls_rpc("WatchProcedure"),
)
async def watch_procedure(
    events: Annotated[AsyncIterator[Event], Depends(_open_events)],
) -> AsyncIterator[ServerSentEvent]:
    """Streams `findings` events, and ends with one `outcome` event."""
    # An error just ends the stream. The client reconnects, and that response reports the error.
    with suppress(ApiError):
        async for event in events:
            name = "outcome" if event.outcome else "findings"
            yield ServerSentEvent(id=event.id, event=name, data=event.outcome or event.findings)


async def _read_events(call: Any) -> AsyncIterator[Event]:
    while (message := await read_response(call)) is not None:
        yield to_record(message, Event)


async def _replay(events: list[Event]) -> AsyncIterator[Event]:
    for event in events:
        yield event
