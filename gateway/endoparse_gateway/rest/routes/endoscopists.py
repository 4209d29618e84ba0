"""Routes for the roster of endoscopists."""

from endoparse_api.resources.endoscopists import Endoscopist, EndoscopistDetails, Merge, Roster
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Endoscopists")


@router.get("/endoscopists", **calls_rpc("ListEndoscopists"))
async def list_endoscopists(rpc: RouteRpc) -> Roster:
    """Lists every endoscopist, and the pairs that may be one person."""
    return await rpc.call_as(Roster)


@router.put("/endoscopists/{id}", **calls_rpc("UpdateEndoscopist"))
async def update_endoscopist(rpc: RouteRpc, id: str, body: EndoscopistDetails) -> Endoscopist:
    """Sets the name to show and the staff id. A new name also becomes one of the spellings."""
    return await rpc.call_as(Endoscopist, endoscopist_id=id, **dict(body))


@router.post("/endoscopists/{id}:merge", **calls_rpc("MergeEndoscopist"))
async def merge_endoscopist(rpc: RouteRpc, id: str, body: Merge) -> Endoscopist:
    """Counts this endoscopist's exams as another's. No report changes."""
    return await rpc.call_as(Endoscopist, endoscopist_id=id, **dict(body))


@router.post("/endoscopists/{id}:unmerge", **calls_rpc("UnmergeEndoscopist"))
async def unmerge_endoscopist(rpc: RouteRpc, id: str) -> Endoscopist:
    """Undoes the merge of the spelling that has this id."""
    return await rpc.call_as(Endoscopist, endoscopist_id=id)
