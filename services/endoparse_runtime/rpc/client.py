"""Opens gRPC channels from one service to another."""

from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import grpc

from endoparse_api.errors import ApiError
from endoparse_runtime.settings import ServiceSettings

# The largest answer is the tracks of a four-hour EGD, at about 20 MB.
MAX_ANSWER_BYTES = 128 * 2**20
CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_ANSWER_BYTES),
    # A host name with several addresses stands for several replicas, which take calls in turn.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.enable_http_proxy", 0),
)
_DEADLINE_SECONDS = 30.0


def connect(address: str, settings: ServiceSettings) -> grpc.Channel:
    """A channel whose calls carry the internal token, time out, and raise `ApiError`."""
    if credentials := internal_credentials(settings):
        channel = grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)
    else:
        channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
    return grpc.intercept_channel(channel, _CallInterceptor(internal_metadata(settings)))


def internal_credentials(settings: ServiceSettings) -> grpc.ChannelCredentials | None:
    if not settings.internal_tls_ca_file:
        return None
    return grpc.ssl_channel_credentials(
        read_pem(settings.internal_tls_ca_file),
        read_pem(settings.internal_tls_key_file),
        read_pem(settings.internal_tls_cert_file),
    )


def internal_metadata(settings: ServiceSettings) -> tuple[tuple[str, str], ...]:
    token = settings.internal_token
    return (("authorization", f"Bearer {token.get_secret_value()}"),) if token else ()


def read_pem(path: Path | None) -> bytes | None:
    return path.read_bytes() if path else None


class _CallInterceptor(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    def __init__(self, metadata: tuple[tuple[str, str], ...]) -> None:
        self._metadata = metadata

    def intercept_unary_unary(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        timeout = client_call_details.timeout or _DEADLINE_SECONDS
        details = client_call_details._asdict() | {"metadata": self._metadata, "timeout": timeout}
        outcome = continuation(SimpleNamespace(**details), request)
        if error := outcome.exception():
            raise ApiError.from_rpc_error(error) from error
        return outcome

    def intercept_unary_stream(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        """A stream has no deadline, because it is read at the pace of the caller's download."""
        details = client_call_details._asdict() | {"metadata": self._metadata}
        return _read_stream(continuation(SimpleNamespace(**details), request))


def _read_stream(call: Any) -> Iterator[Any]:
    try:
        yield from call
    except grpc.RpcError as error:
        raise ApiError.from_rpc_error(error) from error
    finally:
        call.cancel()
