"""Routes for quality over many procedures."""

from typing import Annotated

from fastapi import Query, Response

from endoparse.cohort.table import as_csv
from endoparse_api.resources import Quality, QualityQuery
from endoparse_gateway.rest.grpc_methods import TwinOfRoute, guarded_router, twin_of

router = guarded_router("Quality")


@router.get("/quality", **twin_of("GetQuality"))
async def get_quality(twin: TwinOfRoute, query: Annotated[QualityQuery, Query()]) -> Quality:
    return await twin.record(Quality, **dict(query))


@router.get(
    "/quality.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
    **twin_of("GetQuality"),
)
async def get_quality_csv(twin: TwinOfRoute, query: Annotated[QualityQuery, Query()]) -> Response:
    quality = await twin.record(Quality, **dict(query))
    return Response(as_csv(quality.rows), media_type="text/csv")
