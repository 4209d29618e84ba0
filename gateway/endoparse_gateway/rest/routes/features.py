"""Routes for a procedure's features, and their backfill."""

from typing import Annotated, Any

from fastapi import Query, Response

from endoparse.context import Text
from endoparse_api.resources.features import Backfill
from endoparse_gateway.rest.downloads import stream_file
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Features")

_MEDIA_TYPE = "application/octet-stream"
_NPZ: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {_MEDIA_TYPE: {}}}},
}
Model = Annotated[Text | None, Query(description="The name or id of a bundle.")]


@router.get("/procedures/{id}/features", **_NPZ, **calls_rpc("GetFeatures"))
@router.get(
    "/procedures/{id}/whole-features",
    name="get_whole_features",
    **_NPZ,
    **calls_rpc("GetWholeFeatures"),
)
async def get_features(rpc: RouteRpc, id: str, model: Model = None) -> Response:
    """Returns the features of the bundle's encoder, or the latest ones, as a NumPy .npz file.

    Samples that are not safe to show are blank, except in the whole features.
    """
    return await stream_file(rpc, _MEDIA_TYPE, procedure_id=id, model=model)


@router.post("/procedures/{id}/backfill", status_code=202, **calls_rpc("StartBackfill"))
async def start_backfill(rpc: RouteRpc, id: str, model: Model = None) -> Backfill:
    """Starts making the features, if they are missing. This makes no revision or delivery."""
    return await rpc.call_as(Backfill, procedure_id=id, model=model)


@router.get("/procedures/{id}/backfill", **calls_rpc("GetBackfill"))
async def get_backfill(rpc: RouteRpc, id: str, model: Model = None) -> Backfill:
    """Says whether the features are stored, and if they are not, why."""
    return await rpc.call_as(Backfill, procedure_id=id, model=model)
