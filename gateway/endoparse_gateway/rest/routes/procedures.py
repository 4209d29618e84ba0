"""Routes for procedures."""

from typing import Annotated

from fastapi import Header, Query, Response
from google.protobuf.field_mask_pb2 import FieldMask

from endoparse.context import Context
from endoparse_api.resources.models import Models
from endoparse_api.resources.procedures import (
    FIRST_CONTEXT_FIELDS,
    NewExclusion,
    NewProcedure,
    ProcedurePage,
    ProcedureQuery,
    ProcedureResource,
    ProcedureSearch,
    Reanalysis,
    Split,
)
from endoparse_gateway.rest.grpc_methods import (
    IdempotencyKey,
    RouteRpc,
    authorized_router,
    calls_rpc,
)

router = authorized_router("Procedures")

IfMatch = Annotated[str | None, Header(description="The procedure's `etag`")]


@router.post("/procedures", status_code=201, **calls_rpc("CreateProcedure"))
async def create_procedure(
    rpc: RouteRpc,
    body: NewProcedure,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ProcedureResource:
    """Repeating an `Idempotency-Key` returns the procedure that the first call created."""
    created = await rpc.call_as(ProcedureResource, procedure=body, request_id=idempotency_key)
    response.headers["Location"] = f"/v1/procedures/{created.id}"
    return created


@router.get("/procedures", **calls_rpc("ListProcedures"))
async def list_procedures(
    rpc: RouteRpc, query: Annotated[ProcedureQuery, Query()]
) -> ProcedurePage:
    """Lists procedures, newest first. To find a patient or an order, use the search."""
    return await rpc.call_as(ProcedurePage, **dict(query))


@router.post("/procedures:search", **calls_rpc("ListProcedures"))
async def search_procedures(rpc: RouteRpc, body: ProcedureSearch) -> ProcedurePage:
    """Lists procedures by filters in the body, which keeps patient identifiers out of URLs."""
    return await rpc.call_as(ProcedurePage, **dict(body))


@router.get("/procedures/{id}", **calls_rpc("GetProcedure"))
async def get_procedure(rpc: RouteRpc, id: str) -> ProcedureResource:
    return await rpc.call_as(ProcedureResource, procedure_id=id)


@router.delete("/procedures/{id}", status_code=204, **calls_rpc("DeleteProcedure"))
async def delete_procedure(rpc: RouteRpc, id: str, if_match: IfMatch = None) -> None:
    """Permanently erases the procedure, with its recording and reports."""
    await rpc.call(procedure_id=id, etag=if_match)


@router.post("/procedures/{id}:cancel", status_code=204, **calls_rpc("CancelProcedure"))
async def cancel_procedure(rpc: RouteRpc, id: str) -> None:
    """Erases a procedure whose recording has not been accepted."""
    await rpc.call(procedure_id=id)


@router.post("/procedures/{id}/analyses", status_code=202, **calls_rpc("ReanalyzeProcedure"))
async def reanalyze_procedure(
    rpc: RouteRpc, id: str, body: Reanalysis | None = None
) -> ProcedureResource:
    """Analyses the recording again. The result keeps the statements, and is not signed."""
    return await rpc.call_as(ProcedureResource, procedure_id=id, **dict(body or {}))


@router.put("/procedures/{id}/context", **calls_rpc("UpdateContext"))
async def update_context(
    rpc: RouteRpc, id: str, body: Context, if_match: IfMatch = None
) -> ProcedureResource:
    """Replaces the context. Changing the patient withdraws deliveries and any signature.

    A field that release 0.4.0 did not have keeps its value if it is omitted. Null clears it.
    """
    mask = FieldMask(paths=sorted(FIRST_CONTEXT_FIELDS | body.model_fields_set)).ToJsonString()
    return await rpc.call_as(
        ProcedureResource, procedure_id=id, context=body, etag=if_match, update_mask=mask
    )


@router.patch("/procedures/{id}/context", **calls_rpc("UpdateContext"))
async def patch_context(
    rpc: RouteRpc, id: str, body: Context, if_match: IfMatch = None
) -> ProcedureResource:
    """Changes only the fields that are given, within `patient` too. Null clears a field."""
    paths = set(body.model_fields_set)
    if body.patient:
        paths = paths - {"patient"} | {f"patient.{name}" for name in body.patient.model_fields_set}
    mask = FieldMask(paths=sorted(paths)).ToJsonString()
    return await rpc.call_as(
        ProcedureResource, procedure_id=id, context=body, etag=if_match, update_mask=mask
    )


@router.post(
    "/procedures/{id}/recorded-contexts", status_code=204, **calls_rpc("AddRecordedContext")
)
async def add_recorded_context(rpc: RouteRpc, id: str, body: Context) -> None:
    """Stores the DICOM header of another copy of the recording.

    If the header names another patient or order, the procedure is held until it is matched.
    """
    await rpc.call(procedure_id=id, context=body)


@router.put("/procedures/{id}/exclusion", **calls_rpc("ExcludeProcedure"))
async def exclude_procedure(
    rpc: RouteRpc, id: str, body: NewExclusion, if_match: IfMatch = None
) -> ProcedureResource:
    """Takes the procedure out of the quality figures, and withdraws deliveries and signatures."""
    return await rpc.call_as(ProcedureResource, procedure_id=id, reason=body.reason, etag=if_match)


@router.delete("/procedures/{id}/exclusion", **calls_rpc("IncludeProcedure"))
async def include_procedure(rpc: RouteRpc, id: str, if_match: IfMatch = None) -> ProcedureResource:
    return await rpc.call_as(ProcedureResource, procedure_id=id, etag=if_match)


@router.post("/procedures/{id}/splits", status_code=201, **calls_rpc("SplitProcedure"))
async def split_procedure(rpc: RouteRpc, id: str, body: Split | None = None) -> ProcedurePage:
    """Creates a procedure for each exam. By default, the exams are those that the report found."""
    return await rpc.call_as(ProcedurePage, procedure_id=id, **dict(body or {}))


@router.get("/models", **calls_rpc("ListModels"))
async def list_models(rpc: RouteRpc) -> Models:
    return await rpc.call_as(Models)
