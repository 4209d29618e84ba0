"""The page's own routes for a report. Each gives the API's report, with its view added.

They call the same gRPC methods as the API's routes, so they need the same roles and are audited.
"""

from typing import Annotated

from fastapi import Query

from endoparse.export.formats import Format
from endoparse.export.view.report_view import ReportView, build_view
from endoparse.report import Report
from endoparse_api.resources import Edit
from endoparse_gateway.rest.grpc_methods import TwinOfRoute, guarded_router, twin_of
from endoparse_gateway.rest.routes.reports import preview_report

router = guarded_router("Page", prefix="/page")


class ReportWithView(Report):
    view: ReportView


@router.get("/procedures/{id}/report", **twin_of("ExportReport"))
async def get_report(
    twin: TwinOfRoute, id: str, revision: Annotated[int, Query(ge=1, lt=2**31)]
) -> ReportWithView:
    file = await twin.answer(procedure_id=id, revision=revision, format=Format.JSON)
    return _with_view(Report.model_validate_json(file.content))


@router.post("/procedures/{id}/revisions:preview", **twin_of("PreviewReport"))
async def preview_report_with_view(twin: TwinOfRoute, id: str, body: Edit) -> ReportWithView:
    return _with_view(await preview_report(twin, id, body))


def _with_view(report: Report) -> ReportWithView:
    return ReportWithView(**dict(report), view=build_view(report))
