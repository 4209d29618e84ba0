"""Checks that another service answers, is the expected service, and accepts the internal token."""

from collections.abc import Iterator
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.result import CheckResult
from endoparse_runtime.rpc.client import connect, internal_metadata
from endoparse_runtime.settings import ServiceSettings

_SERVICE_NAMES = {
    "ingest": "endoparse.v1.IngestService",
    "temporal": "endoparse.v1.TemporalService",
    "report": "endoparse.v1.RegistryService",
}


def check(peer: str, settings: ServiceSettings) -> Iterator[CheckResult]:
    address, variable = getattr(settings, f"{peer}_address"), f"ENDOPARSE_{peer.upper()}_ADDRESS"
    fix = f"start {peer}, or correct {variable} and the ENDOPARSE_INTERNAL_TLS_* settings"
    with connect(address, settings) as channel:
        # The published type stubs for health and reflection omit their methods.
        stub: Any = health_pb2_grpc.HealthStub(channel)
        try:
            health = stub.Check(health_pb2.HealthCheckRequest())
            served = _list_services(channel, settings)
        except (ApiError, grpc.RpcError) as error:
            if isinstance(error, grpc.RpcError) and error.code() is grpc.StatusCode.UNAUTHENTICATED:
                fix = "give every service the same ENDOPARSE_INTERNAL_TOKEN"
                yield CheckResult(f"{address} refuses the token", fix)
            else:
                yield CheckResult(f"{address} is not answering", fix)
            return
    if _SERVICE_NAMES[peer] not in served:
        yield CheckResult(f"{address} is some other service", f"correct {variable}")
    elif health.status != health.SERVING:
        yield CheckResult(f"{address} is stopping", fix)
    else:
        yield CheckResult(f"{address} is healthy, and accepts the token")


def _list_services(channel: grpc.Channel, settings: ServiceSettings) -> set[str]:
    """Ask by reflection, which is the only call that needs the token and reads no patient data."""
    stub: Any = reflection_pb2_grpc.ServerReflectionStub(channel)
    (answer,) = stub.ServerReflectionInfo(
        iter([reflection_pb2.ServerReflectionRequest(list_services="")]),
        metadata=internal_metadata(settings),
    )
    return {each.name for each in answer.list_services_response.service}
