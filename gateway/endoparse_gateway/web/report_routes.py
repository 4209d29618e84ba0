"""The page's routes for a report. Each returns the API's report together with its view.

They call the same gRPC methods as the API's routes, so they need the same roles and are audited.
"""

from typing import Annotated

from fastapi import Query

from endoparse.export.formats import Format
from endoparse.export.view.report_view import ReportView, build_view
from endoparse.report import Report
from endoparse_api.resources.revisions import Edit
from endoparse_gateway.rest.grpc_methods import RouteRpc, authorized_router, calls_rpc
from endoparse_gateway.rest.routes.reports import preview_report

router = authorized_router("Page", prefix="/page")


class ReportWithView(Report):
    view: ReportView


@router.get("/procedures/{id}/report", **calls_rpc("ExportReport"))
async def get_report(
    rpc: RouteRpc, id: str, revision: Annotated[int, Query(ge=1, lt=2**31)]
) -> ReportWithView:
    file = await rpc.call(procedure_id=id, revision=revision, format=Format.JSON)
    return _with_view(Report.model_validate_json(file.content))


@router.post("/procedures/{id}/revisions:preview", **calls_rpc("PreviewReport"))
async def preview_report_with_view(rpc: RouteRpc, id: str, body: Edit) -> ReportWithView:
    return _with_view(await preview_report(rpc, id, body))


def _with_view(report: Report) -> ReportWithView:
    return ReportWithView(**dict(report), view=build_view(report))
