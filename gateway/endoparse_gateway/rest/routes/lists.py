"""Routes for a unit's list of exams."""

from endoparse_api.resources.lists import ListChange, ListOutcome, ListPlan, ListRequest
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Lists")


@router.post("/lists:match", **calls_rpc("MatchList"))
async def match_list(rpc: RouteRpc, body: ListRequest) -> ListPlan:
    """Reads a list, and says what each row would change. It changes nothing."""
    files = {
        field: {"name": file.name, "content": file.content_base64}
        for field in ("list_file", "lesions_file")
        if (file := getattr(body, field))
    }
    return await rpc.call_as(ListPlan, **dict(body) | files)


@router.put("/procedures/{id}/list-entry", **calls_rpc("ApplyListEntry"))
async def apply_list_entry(rpc: RouteRpc, id: str, body: ListChange) -> ListOutcome:
    """Gives the procedure the context, statements and histology of its row."""
    return await rpc.call_as(ListOutcome, procedure_id=id, **dict(body))
