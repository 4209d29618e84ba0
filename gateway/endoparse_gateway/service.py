"""Runs the gateway's REST and gRPC servers."""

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
    """Refuses settings under which another machine could call the API without a credential."""
    is_local_only = settings.is_loopback and not settings.allowed_hosts
    if not is_local_only and not settings.requires_credentials:
        raise ValueError(
            "other machines could reach this server, so it needs ENDOPARSE_ADMIN_KEY "
            "or ENDOPARSE_OIDC_ISSUER"
        )


def run(
    settings: ServiceSettings, supervisor: Supervisor, on_ready: Callable[[str, str], None]
) -> None:
    """Serves until the supervisor stops. `on_ready` gets the REST URL and the gRPC address."""
    check_access(settings)
    asyncio.run(_serve(settings, supervisor, on_ready))


async def _serve(
    settings: ServiceSettings, supervisor: Supervisor, on_ready: Callable[[str, str], None]
) -> None:
    upstream = Upstream(settings)
    authorizer = Authorizer(settings, upstream)
    certificates = settings.tls_cert_file, settings.tls_key_file, settings.tls_client_ca_file
    proxy = await grpc_server(authorizer, upstream)
    port = DEFAULT_GRPC_PORTS["gateway"] if settings.grpc_port is None else settings.grpc_port
    address = bind(proxy, settings.host, port, server_credentials(*certificates))
    listener = _listen(settings.host, settings.port)
    config = uvicorn.Config(
        rest_app(settings, authorizer, upstream),
        # A caller could put a patient's id in a path or a query, so requests are not logged.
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
    rest = _RestServer(config)
    await proxy.start()
    serving = asyncio.create_task(rest.serve([listener]))
    scheme, host = "https" if settings.tls_cert_file else "http", address.rpartition(":")[0]
    on_ready(f"{scheme}://{host}:{listener.getsockname()[1]}", address)
    while not (supervisor.is_stopping or serving.done()):
        await asyncio.sleep(0.2)
    rest.should_exit = True
    await asyncio.gather(serving, proxy.stop(GRACE_SECONDS))
    await upstream.close()


class _RestServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the supervisor, which stops all the services in order."""
        yield


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ValueError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}"
        ) from error
    # Connections inherit this option. Without it, each body waits 40 ms for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
