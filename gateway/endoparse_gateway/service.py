"""Running the gateway's two servers."""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from endoparse_gateway.auth.authorizer import Authorizer
from endoparse_gateway.grpc_proxy import grpc_server
from endoparse_gateway.rest.app import rest_app
from endoparse_gateway.upstream import Upstream
from endoparse_runtime.rpc.server import GRACE_SECONDS, bind, server_credentials
from endoparse_runtime.settings import DEFAULT_GRPC_PORTS, ServiceSettings
from endoparse_runtime.supervisor import Supervisor


def check_access(settings: ServiceSettings) -> None:
    if (
        not (settings.is_loopback and not settings.allowed_hosts)
        and not settings.requires_credentials
    ):
        raise ValueError(
            "other machines could reach this server, so it needs ENDOPARSE_ADMIN_KEY "
            "or ENDOPARSE_OIDC_ISSUER"
        )


def run(
    settings: ServiceSettings, supervisor: Supervisor, on_ready: Callable[[str, str], None]
) -> None:
    """Blocks until the lifetime ends. `on_ready` is given the REST URL and the gRPC address."""
    check_access(settings)
    asyncio.run(_serve(settings, supervisor, on_ready))


async def _serve(
    settings: ServiceSettings, supervisor: Supervisor, on_ready: Callable[[str, str], None]
) -> None:
    upstream = Upstream(settings)
    guard = Authorizer(settings, upstream)
    certificates = settings.tls_cert_file, settings.tls_key_file, settings.tls_client_ca_file
    front = await grpc_server(guard, upstream)
    port = DEFAULT_GRPC_PORTS["gateway"] if settings.grpc_port is None else settings.grpc_port
    address = bind(front, settings.host, port, server_credentials(*certificates))
    listener = _listen(settings.host, settings.port)
    config = uvicorn.Config(
        rest_app(settings, guard, upstream),
        # A path or a query is the caller's text, and may hold what it should not.
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ssl_certfile=settings.tls_cert_file,
        ssl_keyfile=settings.tls_key_file,
        ssl_ca_certs=settings.tls_client_ca_file,
        ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca_file else ssl.CERT_NONE,
    )
    rest = _Rest(config)
    await front.start()
    serving = asyncio.create_task(rest.serve([listener]))
    scheme, host = "https" if settings.tls_cert_file else "http", address.rpartition(":")[0]
    on_ready(f"{scheme}://{host}:{listener.getsockname()[1]}", address)
    while not (supervisor.is_stopping or serving.done()):
        await asyncio.sleep(0.2)
    rest.should_exit = True
    await asyncio.gather(serving, front.stop(GRACE_SECONDS))
    await upstream.close()


class _Rest(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals end the lifetime, which stops everything in order."""
        yield


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ValueError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}"
        ) from error
    # Connections inherit it. Without it each answer's body waits 40 ms for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
