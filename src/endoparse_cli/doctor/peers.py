"""Whether another service answers, is the one meant, and takes our token."""

from collections.abc import Iterator
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.finding import Finding
from endoparse_runtime.rpc.client import connect, internal_metadata
from endoparse_runtime.settings import ServiceSettings

_SERVED = {
    "ingest": "endoparse.v1.IngestService",
    "temporal": "endoparse.v1.TemporalService",
    "report": "endoparse.v1.RegistryService",
}


def check(peer: str, settings: ServiceSettings) -> Iterator[Finding]:
    address, variable = getattr(settings, f"{peer}_address"), f"ENDOPARSE_{peer.upper()}_ADDRESS"
    fix = f"start {peer}, or correct {variable} and the ENDOPARSE_INTERNAL_TLS_* settings"
    with connect(address, settings) as channel:
        # The published types of these two stubs leave their methods out.
        stub: Any = health_pb2_grpc.HealthStub(channel)
        try:
            health = stub.Check(health_pb2.HealthCheckRequest())
            served = _served_by(channel, settings)
        except (ApiError, grpc.RpcError) as error:
            if isinstance(error, grpc.RpcError) and error.code() is grpc.StatusCode.UNAUTHENTICATED:
                fix = "give every service the same ENDOPARSE_INTERNAL_TOKEN"
                yield Finding(f"{address} refuses the token", fix)
            else:
                yield Finding(f"{address} is not answering", fix)
            return
    if _SERVED[peer] not in served:
        yield Finding(f"{address} is some other service", f"correct {variable}")
    elif health.status != health.SERVING:
        yield Finding(f"{address} is stopping", fix)
    else:
        yield Finding(f"{address} is healthy, and lets this service in")


def _served_by(channel: grpc.Channel, settings: ServiceSettings) -> set[str]:
    """Reflection is the one call that needs the token and touches no record."""
    stub: Any = reflection_pb2_grpc.ServerReflectionStub(channel)
    (answer,) = stub.ServerReflectionInfo(
        iter([reflection_pb2.ServerReflectionRequest(list_services="")]),
        metadata=internal_metadata(settings),
    )
    return {each.name for each in answer.list_services_response.service}
