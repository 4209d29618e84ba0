"""Routes for quality over many procedures."""

from typing import Annotated, Any

from fastapi import Query, Response

from endoparse.cohort.summary import QualitySummary
from endoparse_api.resources.quality import (
    CohortQuery,
    ExamPageQuery,
    ExamsQuery,
    Quality,
    QualityExamPage,
    QualityFormat,
    QualityQuery,
)
from endoparse_gateway.rest.grpc_methods import RouteRpc, Rpc, authorized_router, calls_rpc

router = authorized_router("Quality")


def _exports(media_type: str) -> dict[str, Any]:
    responses: dict[int, object] = {200: {"content": {media_type: {}}}}
    return {"response_class": Response, "responses": responses, **calls_rpc("ExportQuality")}


@router.get("/quality", **calls_rpc("GetQuality"))
async def get_quality(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Quality:
    return await rpc.call_as(Quality, **dict(query))


@router.get("/quality.csv", **_exports("text/csv"))
async def get_quality_csv(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Response:
    return await _export(rpc, query, QualityFormat.FIGURES_CSV)


@router.get("/quality/summary", **calls_rpc("GetQualitySummary"))
async def get_quality_summary(
    rpc: RouteRpc, query: Annotated[QualityQuery, Query()]
) -> QualitySummary:
    """Returns a line for everyone and for each group, with trends by month."""
    return await rpc.call_as(QualitySummary, **dict(query))


@router.get("/quality/summary.html", **_exports("text/html"))
async def get_quality_page(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Response:
    """Returns the summary as a printable page, with its trends and funnel plots."""
    return await _export(rpc, query, QualityFormat.SUMMARY_HTML)


@router.get("/quality/exams", **calls_rpc("ListQualityExams"))
async def list_quality_exams(
    rpc: RouteRpc, query: Annotated[ExamPageQuery, Query()]
) -> QualityExamPage:
    """Lists the exams behind an indicator: the failed, then the unmeasured, then the rest."""
    return await rpc.call_as(QualityExamPage, **dict(query))


@router.get("/quality/exams.csv", **_exports("text/csv"))
async def get_quality_exams_csv(rpc: RouteRpc, query: Annotated[ExamsQuery, Query()]) -> Response:
    return await _export(rpc, query, QualityFormat.EXAMS_CSV)


@router.get("/quality/feedback.html", **_exports("text/html"))
async def get_feedback_page(rpc: RouteRpc, query: Annotated[CohortQuery, Query()]) -> Response:
    """Returns a printable page for the `endoscopist`. It names no colleague."""
    return await _export(rpc, query, QualityFormat.FEEDBACK_HTML)


async def _export(rpc: Rpc, query: CohortQuery, format: QualityFormat) -> Response:
    file = await rpc.call(format=format, **dict(query))
    return Response(file.content, media_type=file.media_type)
