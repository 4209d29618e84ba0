"""Builds the FastAPI application from the routes, and serves its OpenAPI document."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request

from endoparse_api.resources.common import Problem
from endoparse_gateway.auth.authorizer import Authorizer
from endoparse_gateway.rest import problems
from endoparse_gateway.rest.middleware import GatewayMiddleware
from endoparse_gateway.rest.routes import (
    access,
    clips,
    deliveries,
    endoscopists,
    events,
    external_findings,
    features,
    health,
    lists,
    media,
    models,
    orders,
    procedures,
    quality,
    recordings,
    reports,
    rooms,
    statements,
)
from endoparse_gateway.upstream import Upstream
from endoparse_gateway.web import quality_routes, report_routes
from endoparse_gateway.web import routes as web
from endoparse_runtime.settings import ServiceSettings

_REF = "#/components/schemas/{model}"
_PROBLEM = {
    "description": "An error. `reason` says which.",
    "content": {problems.MEDIA_TYPE: {"schema": {"$ref": _REF.format(model="Problem")}}},
}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Drops the event stream's `itemSchema`, which FastAPI adds but OpenAPI 3.1 forbids."""
        document = super().openapi()
        responses = document["paths"]["/v1/procedures/{id}/events"]["get"]["responses"]
        responses["200"]["content"]["text/event-stream"].pop("itemSchema", None)
        return document


def rest_app(settings: ServiceSettings, authorizer: Authorizer, upstream: Upstream) -> FastAPI:
    # `openapi_url=None` turns off FastAPI's documentation pages, which load scripts from other
    # sites.
    app = _App(
        title="endoparse",
        version=version("endoparse"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.authorizer, app.state.upstream = authorizer, upstream
    for module in (
        clips,
        orders,
        lists,
        endoscopists,
        external_findings,
        statements,
        models,
        features,
        rooms,
        procedures,
        events,
        recordings,
        reports,
        media,
        quality,
        deliveries,
        access,
    ):
        app.include_router(module.router, responses={"4XX": _PROBLEM, "5XX": _PROBLEM})
    app.include_router(health.health_router(settings))
    app.include_router(web.router)
    app.include_router(report_routes.router, include_in_schema=False)
    app.include_router(quality_routes.router, include_in_schema=False)
    for error_type in problems.HANDLED_ERRORS:
        app.add_exception_handler(error_type, problems.handle_error)
    app.add_middleware(GatewayMiddleware, settings)

    @app.get("/openapi.json", include_in_schema=False)
    async def describe_api(request: Request) -> dict[str, Any]:
        await authorizer.authenticate(request.headers.get("Authorization"))
        document = app.openapi()
        components, problem = document["components"], Problem.model_json_schema(ref_template=_REF)
        components["schemas"] |= problem.pop("$defs") | {"Problem": problem}
        components["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return document

    return app
