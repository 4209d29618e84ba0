"""Routes for exams that arrive as several clips, and for their stills."""

from endoparse_api.resources.clips import (
    ClipDescription,
    ClipToJoin,
    JoinedClips,
    NewStill,
    OtherClip,
    WaitingClips,
)
from endoparse_api.resources.common import Seen
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Clips")


@router.put("/procedures/{id}/clip-description", status_code=204, **calls_rpc("DescribeClip"))
async def describe_clip(rpc: RouteRpc, id: str, body: ClipDescription) -> None:
    """Says, before the upload, which other recordings this one may belong with."""
    await rpc.call(procedure_id=id, **body.model_dump(mode="json"))


@router.post("/stills", status_code=204, **calls_rpc("AddStill"))
async def add_still(rpc: RouteRpc, body: NewStill) -> None:
    """Notes a still of a study, so that its moment is found in the video."""
    await rpc.call(**body.model_dump(mode="json"))


@router.get("/procedures/{id}/waiting-clips", **calls_rpc("GetWaitingClips"))
async def get_waiting_clips(rpc: RouteRpc, id: str) -> WaitingClips:
    """The clips and stills that wait for a person's decision."""
    return await rpc.call_as(WaitingClips, procedure_id=id)


@router.post("/procedures/{id}/waiting-clips:join", **calls_rpc("JoinClip"))
async def join_clip(rpc: RouteRpc, id: str, body: ClipToJoin) -> JoinedClips:
    """Joins two procedures, and analyses them together. A signed report gets a draft."""
    return await rpc.call_as(JoinedClips, procedure_id=id, **body.model_dump(mode="json"))


@router.post(
    "/procedures/{id}/waiting-clips:keep-apart", status_code=204, **calls_rpc("KeepClipApart")
)
async def keep_clip_apart(rpc: RouteRpc, id: str, body: OtherClip) -> None:
    """Keeps two procedures apart. They can still be joined later."""
    await rpc.call(procedure_id=id, **body.model_dump(mode="json"))


@router.post("/procedures/{id}/waiting-stills:accept", status_code=204, **calls_rpc("AcceptStills"))
async def accept_stills(rpc: RouteRpc, id: str, body: Seen) -> None:
    """Adds the stills that arrived after signing to a draft."""
    await rpc.call(procedure_id=id, etag=body.etag)


@router.post(
    "/procedures/{id}/waiting-stills:decline", status_code=204, **calls_rpc("DeclineStills")
)
async def decline_stills(rpc: RouteRpc, id: str, body: Seen) -> None:
    """Leaves the stills that arrived after signing out of the report."""
    await rpc.call(procedure_id=id, etag=body.etag)
