"""The `/healthz` route, which says whether the system can store a recording and a report."""

import logging
import threading
from typing import Any

from fastapi import APIRouter
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from endoparse_api.errors import ApiError
from endoparse_api.v1.internal_pb2 import CheckHealthRequest
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub
from endoparse_runtime.errors import outage
from endoparse_runtime.rpc.client import connect
from endoparse_runtime.settings import ServiceSettings

_TIMEOUT_SECONDS = 5
_log = logging.getLogger(__name__)


def health_router(settings: ServiceSettings) -> APIRouter:
    router, health = APIRouter(tags=["Health"]), _HealthCheck(settings)

    @router.get("/healthz", responses={503: {"description": "The server's log gives the cause."}})
    def check_health() -> dict[str, str]:
        """Needs no credential. Fails while the disk is full, or a store or a service is down."""
        if not health.is_healthy():
            # The cause may hold a server's address, which a caller with no credential must not get.
            raise outage("the server cannot store recordings or reports; its log gives the cause")
        return {"status": "ok"}

    return router


class _HealthCheck:
    def __init__(self, settings: ServiceSettings) -> None:
        self._ingest = IngestServiceStub(connect(settings.ingest_address, settings))
        self._report: Any = HealthStub(connect(settings.report_address, settings))
        self._checking = threading.Lock()
        self._cause: str | None = None

    def is_healthy(self) -> bool:
        """A check writes to the stores, so callers that arrive during a check share its result."""
        if self._checking.acquire(blocking=False):
            try:
                self._check()
            finally:
                self._checking.release()
        with self._checking:
            return self._cause is None

    def _check(self) -> None:
        try:
            self._report.Check(HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
            self._ingest.CheckHealth(CheckHealthRequest(), timeout=_TIMEOUT_SECONDS)
        except ApiError as error:
            if error.message != self._cause:
                _log.warning("not healthy: %s", error)
            self._cause = error.message
        else:
            self._cause = None
