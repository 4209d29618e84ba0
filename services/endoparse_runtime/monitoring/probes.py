"""Opens the two ports that need no credentials: one for health checks, and one for metrics."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from prometheus_client import start_http_server

from endoparse_runtime.rpc.server import SERVER_OPTIONS, bind
from endoparse_runtime.settings import ServiceSettings


@contextmanager
def open_probes(settings: ServiceSettings) -> Iterator[None]:
    with ExitStack() as stack:
        if settings.metrics_port is not None:
            try:
                server, _ = start_http_server(settings.metrics_port, settings.host)
            except OSError as error:
                address = f"{settings.host}:{settings.metrics_port}"
                raise ValueError(f"cannot listen on {address}: {error.strerror}") from error
            stack.callback(server.shutdown)
        if settings.health_port is not None:
            stack.enter_context(open_health_port(settings.host, settings.health_port))
        yield


@contextmanager
def open_health_port(host: str, port: int) -> Iterator[None]:
    """Health has its own port because a kubelet's gRPC probe cannot use TLS."""
    server = grpc.server(ThreadPoolExecutor(4, "health"), options=SERVER_OPTIONS)
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    bind(server, host, port)
    server.start()
    try:
        yield
    finally:
        server.stop(0)
