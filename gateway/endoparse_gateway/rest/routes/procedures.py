"""Routes for procedures and their live findings."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse
from google.protobuf.field_mask_pb2 import FieldMask

from endoparse.context import Context
from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError
from endoparse_api.resources import (
    Event,
    EventId,
    Models,
    NewExclusion,
    NewProcedure,
    ProcedurePage,
    ProcedureQuery,
    ProcedureResource,
    ProcedureSearch,
    Reanalysis,
    Split,
    State,
)
from endoparse_gateway.rest.grpc_methods import IdempotencyKey, TwinOfRoute, guarded_router, twin_of
from endoparse_gateway.upstream import next_of

router = guarded_router("Procedures")

# Proxies close a connection that has been quiet for a minute or so.
_KEEP_ALIVE_SECONDS = 15

IfMatch = Annotated[str | None, Header(description="The procedure's `etag`")]


@router.post("/procedures", status_code=201, **twin_of("CreateProcedure"))
async def create_procedure(
    twin: TwinOfRoute,
    body: NewProcedure,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ProcedureResource:
    """A repeat with the same `Idempotency-Key` gives the procedure that the first call made."""
    created = await twin.record(ProcedureResource, procedure=body, request_id=idempotency_key)
    response.headers["Location"] = f"/v1/procedures/{created.id}"
    return created


@router.get("/procedures", **twin_of("ListProcedures"))
async def list_procedures(
    twin: TwinOfRoute, query: Annotated[ProcedureQuery, Query()]
) -> ProcedurePage:
    """Newest first. To find a patient or an order, use the search."""
    return await twin.record(ProcedurePage, **dict(query))


@router.post("/procedures:search", **twin_of("ListProcedures"))
async def search_procedures(twin: TwinOfRoute, body: ProcedureSearch) -> ProcedurePage:
    """As the list, with the filters in the body, so that no identifier stands in a URL."""
    return await twin.record(ProcedurePage, **dict(body))


@router.get("/procedures/{id}", **twin_of("GetProcedure"))
async def get_procedure(twin: TwinOfRoute, id: str) -> ProcedureResource:
    return await twin.record(ProcedureResource, procedure_id=id)


@router.delete("/procedures/{id}", status_code=204, **twin_of("DeleteProcedure"))
async def delete_procedure(twin: TwinOfRoute, id: str, if_match: IfMatch = None) -> None:
    """Erases the procedure with its recording and reports, for good."""
    await twin.answer(procedure_id=id, etag=if_match)


@router.post("/procedures/{id}:cancel", status_code=204, **twin_of("CancelProcedure"))
async def cancel_procedure(twin: TwinOfRoute, id: str) -> None:
    """Erases a procedure whose recording has not been accepted."""
    await twin.answer(procedure_id=id)


@router.post("/procedures/{id}/analyses", status_code=202, **twin_of("ReanalyzeProcedure"))
async def reanalyze_procedure(
    twin: TwinOfRoute, id: str, body: Reanalysis | None = None
) -> ProcedureResource:
    """Makes a draft, which keeps the latest statements and never displaces a signed report."""
    return await twin.record(ProcedureResource, procedure_id=id, **dict(body or {}))


@router.put("/procedures/{id}/context", **twin_of("UpdateContext"))
async def update_context(
    twin: TwinOfRoute, id: str, body: Context, if_match: IfMatch = None
) -> ProcedureResource:
    """Replaces all of it. A change of patient withdraws what was sent, and any signature."""
    return await twin.record(ProcedureResource, procedure_id=id, context=body, etag=if_match)


@router.patch("/procedures/{id}/context", **twin_of("UpdateContext"))
async def patch_context(
    twin: TwinOfRoute, id: str, body: Context, if_match: IfMatch = None
) -> ProcedureResource:
    """Changes only the fields that are given, within `patient` too. Null clears a field."""
    paths = set(body.model_fields_set)
    if body.patient:
        paths = paths - {"patient"} | {f"patient.{name}" for name in body.patient.model_fields_set}
    mask = FieldMask(paths=sorted(paths)).ToJsonString()
    return await twin.record(
        ProcedureResource, procedure_id=id, context=body, etag=if_match, update_mask=mask
    )


@router.post("/procedures/{id}/recorded-contexts", status_code=204, **twin_of("AddRecordedContext"))
async def add_recorded_context(twin: TwinOfRoute, id: str, body: Context) -> None:
    """The recording came again with this header. If that is news, it waits to be matched."""
    await twin.answer(procedure_id=id, context=body)


@router.put("/procedures/{id}/exclusion", **twin_of("ExcludeProcedure"))
async def exclude_procedure(
    twin: TwinOfRoute, id: str, body: NewExclusion, if_match: IfMatch = None
) -> ProcedureResource:
    """Takes it out of the quality figures, and withdraws what was sent and any signature."""
    return await twin.record(ProcedureResource, procedure_id=id, reason=body.reason, etag=if_match)


@router.delete("/procedures/{id}/exclusion", **twin_of("IncludeProcedure"))
async def include_procedure(
    twin: TwinOfRoute, id: str, if_match: IfMatch = None
) -> ProcedureResource:
    return await twin.record(ProcedureResource, procedure_id=id, etag=if_match)


@router.post("/procedures/{id}/splits", status_code=201, **twin_of("SplitProcedure"))
async def split_procedure(twin: TwinOfRoute, id: str, body: Split | None = None) -> ProcedurePage:
    """Makes a procedure of each exam, by default of those that the report found."""
    return await twin.record(ProcedurePage, procedure_id=id, **dict(body or {}))


@router.get(
    "/procedures/{id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {"text/event-stream": {}}},
        204: {"description": "The last event has been received"},
    },
    **twin_of("WatchProcedure"),
)
async def watch_procedure(
    twin: TwinOfRoute,
    id: str,
    last_event_id: Annotated[EventId | None, Header()] = None,
) -> Response:
    """Server-sent `findings` events, and at last an `outcome`."""
    procedure = await replace(twin, name="GetProcedure").record(ProcedureResource, procedure_id=id)
    events = _events(twin.start(procedure_id=id, last_event_id=last_event_id))
    if procedure.state not in (State.COMPLETED, State.FAILED):
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(
            _until_cut_off(events), media_type="text/event-stream", headers=headers
        )
    content = "".join([text async for text in events])
    # 204 is what stops a browser from connecting again.
    return Response(content, media_type="text/event-stream") if content else Response(None, 204)


@router.get("/models", **twin_of("ListModels"))
async def list_models(twin: TwinOfRoute) -> Models:
    return await twin.record(Models)


async def _until_cut_off(events: AsyncGenerator[str]) -> AsyncIterator[str]:
    """After a break the client connects again, and that call's answer says what is wrong."""
    with suppress(ApiError):
        async with aclosing(events):
            async for text in events:
                yield text


async def _events(call: Any) -> AsyncGenerator[str]:
    reading = asyncio.create_task(next_of(call))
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
            reading = asyncio.create_task(next_of(call))
    finally:
        reading.cancel()
        call.cancel()
