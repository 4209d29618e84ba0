"""A service's gRPC server. It checks the internal token, and serves health and reflection too."""

import hmac
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_runtime.errors import Stopping, to_api_error
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.rpc.caller import Admission, read_caller, refuse_limited_callers
from endoparse_runtime.rpc.client import internal_metadata, read_pem
from endoparse_runtime.settings import ServiceSettings

SERVER_OPTIONS = (
    # With gRPC's default, a second server could bind the same port and take half of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", 32 * 2**20),
    # Pings detect a client that has vanished without closing its stream.
    ("grpc.keepalive_time_ms", 20_000),
    # A client that has to reconnect resolves the name again, and so finds new replicas. Calls in
    # progress are not interrupted.
    ("grpc.max_connection_age_ms", 60_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
)
# How long calls and threads get to finish at shutdown.
GRACE_SECONDS = 5
# Each upload, live stream and event stream holds one thread for as long as it lasts.
_MAX_CALLS = 1024
_CALL_TYPES = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")


class RpcServer:
    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._service_names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        self._auth = _AuthInterceptor(dict(internal_metadata(settings)).get("authorization"))
        self._server = grpc.server(
            ThreadPoolExecutor(_MAX_CALLS, "rpc"),
            interceptors=[self._auth],
            options=SERVER_OPTIONS,
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)

    def add(self, *servicers: object) -> None:
        """Serve these objects. Each must subclass one generated servicer class."""
        for servicer in servicers:
            (base,) = type(servicer).__bases__
            add = getattr(import_module(base.__module__), f"add_{base.__name__}_to_server")
            add(servicer, self._server)
            self._service_names.append(f"endoparse.v1.{base.__name__.removesuffix('Servicer')}")

    def set_admission(self, admission: Admission) -> None:
        """Without this, the server refuses every caller who is limited to their own exams."""
        self._auth.admit = admission

    def bind(self, host: str, port: int) -> str:
        """Returns the bound address. With port 0, the system chooses a free port."""
        settings = self._settings
        credentials = server_credentials(
            settings.internal_tls_cert_file,
            settings.internal_tls_key_file,
            settings.internal_tls_ca_file,
        )
        return bind(self._server, host, port, credentials)

    @contextmanager
    def serving(self) -> Iterator[None]:
        reflection.enable_server_reflection(self._service_names, self._server)
        for name in self._service_names:
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        self._server.start()
        try:
            yield
        finally:
            self._health.enter_graceful_shutdown()
            self._server.stop(GRACE_SECONDS).wait()


def server_credentials(
    cert_file: Path | None, key_file: Path | None, client_ca_file: Path | None
) -> grpc.ServerCredentials | None:
    if not cert_file or not key_file:
        return None
    pair = (key_file.read_bytes(), cert_file.read_bytes())
    return grpc.ssl_server_credentials([pair], read_pem(client_ca_file), bool(client_ca_file))


def bind(
    server: grpc.Server | grpc.aio.Server,
    host: str,
    port: int,
    credentials: grpc.ServerCredentials | None = None,
) -> str:
    host = f"[{host}]" if ":" in host else host
    try:
        if credentials:
            return f"{host}:{server.add_secure_port(f'{host}:{port}', credentials)}"
        return f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
    except RuntimeError as error:
        cause = "the port is taken" + ", or the certificate is bad" * bool(credentials)
        raise ValueError(f"cannot listen on {host}:{port}: {cause}") from error


def calling_actor(context: grpc.ServicerContext) -> str:
    """The caller that the gateway named, or "service" for a call between services."""
    return read_caller(context).actor


class _AuthInterceptor(grpc.ServerInterceptor):
    def __init__(self, authorization: str | None) -> None:
        self._authorization = authorization
        self.admit: Admission = refuse_limited_callers

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        if handler is None or method.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        call_type = next(name for name in _CALL_TYPES if getattr(handler, name))
        implementation, name = getattr(handler, call_type), method.rpartition("/")[2]

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._handling_call(method, context):
                filter_response = self.admit(name, read_caller(context), request)
                response = implementation(request, context)
                if filter_response:
                    filter_response(response)
                return response

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._handling_call(method, context):
                filter_response = self.admit(name, read_caller(context), request)
                for response in implementation(request, context):
                    if filter_response:
                        filter_response(response)
                    yield response

        return handler._replace(**{call_type: stream if handler.response_streaming else answer})

    @contextmanager
    def _handling_call(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        """Check the token, count the call, and turn any exception into a gRPC status."""
        try:
            given = str(dict(context.invocation_metadata()).get("authorization", ""))
            if self._authorization and not hmac.compare_digest(
                given.encode(), self._authorization.encode()
            ):
                raise ApiError(
                    ErrorReason.UNAUTHENTICATED, "the internal token is missing or wrong"
                )
            yield
            metrics.CALLS.labels(method, "OK").inc()
        except (Exception, Stopping) as error:
            failure = to_api_error(error)
            metrics.CALLS.labels(method, failure.reason).inc()
            context.abort_with_status(failure.grpc_status)
