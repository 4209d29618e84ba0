"""Routes for quality over many procedures."""

from typing import Annotated

from fastapi import Query, Response

from endoparse.cohort.table import as_csv
from endoparse_api.resources.quality import Quality, QualityQuery
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Quality")


@router.get("/quality", **calls_rpc("GetQuality"))
async def get_quality(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Quality:
    return await rpc.call_as(Quality, **dict(query))


@router.get(
    "/quality.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
    **calls_rpc("GetQuality"),
)
async def get_quality_csv(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Response:
    quality = await rpc.call_as(Quality, **dict(query))
    return Response(as_csv(quality.rows), media_type="text/csv")
