"""The page's routes for quality. Each returns the API's answer in words and plots.

They call the same gRPC methods as the API's routes, so they need the same roles and are audited.
"""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from endoparse.cohort.guidelines import GUIDELINE_TITLES
from endoparse.cohort.summary import QualitySummary
from endoparse.cohort.view.figures import build_figure
from endoparse.cohort.view.key_measures import key_measures, measure_text
from endoparse.cohort.view.summary_view import build_summary_view
from endoparse.cohort.view.wording import INDICATION_FILTERS, REVIEWS, filter_texts
from endoparse_api.convert import to_record
from endoparse_api.resources.quality import ExamPageQuery, QualityExamPage, QualityQuery
from endoparse_api.v1 import quality_pb2
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc

router = authorized_router("Page", prefix="/page")


@router.get("/quality/choices", **calls_rpc("GetQualitySummary"))
async def get_choices() -> dict[str, Any]:
    return {"guidelines": GUIDELINE_TITLES, "indications": INDICATION_FILTERS, "reviews": REVIEWS}


@router.get("/quality/summary", **calls_rpc("GetQualitySummary"))
async def get_summary(rpc: RouteRpc, query: Annotated[QualityQuery, Query()]) -> Response:
    message = await rpc.call(**dict(query))
    # Drawing a large unit's plots takes long enough to delay the live rooms on the event loop.
    return Response(await run_in_threadpool(_summary_json, message), media_type="application/json")


@router.get("/quality/exams", **calls_rpc("ListQualityExams"))
async def get_exams(rpc: RouteRpc, query: Annotated[ExamPageQuery, Query()]) -> dict[str, Any]:
    page = await rpc.call_as(QualityExamPage, **dict(query))
    measures = key_measures(query.procedure, query.indicator)
    return {
        **dict(page),
        "filters": filter_texts(page.filters),
        "figure": build_figure(page.indicator) if page.indicator else None,
        "measure_titles": list(measures.values()),
        "exams": [
            {**dict(exam), "values": [measure_text(name, exam.values) for name in measures]}
            for exam in page.exams
        ],
    }


def _summary_json(message: quality_pb2.QualitySummary) -> bytes:
    summary = to_record(message, QualitySummary)
    return to_json({"units": summary.units, "view": build_summary_view(summary)})
