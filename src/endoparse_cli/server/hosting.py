"""Starts services in this process: all of them for `serve`, or one for a cluster."""

import fcntl
import logging
import os
import secrets
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pydantic import SecretStr

from endoparse_cli.imports import import_and_freeze
from endoparse_runtime.errors import Stopping
from endoparse_runtime.messaging.queue_bus import QueueBus
from endoparse_runtime.monitoring.logs import start_logging
from endoparse_runtime.monitoring.probes import open_probes
from endoparse_runtime.rpc.server import GRACE_SECONDS, RpcServer
from endoparse_runtime.service_context import ServiceContext
from endoparse_runtime.settings import DEFAULT_GRPC_PORTS, ServiceSettings
from endoparse_runtime.supervisor import Supervisor

if TYPE_CHECKING:
    from endoparse_runtime.messaging.kafka_bus import KafkaBus

_log = logging.getLogger("endoparse_runtime")


def run_all(settings: ServiceSettings, on_ready: Callable[[str, str], None]) -> None:
    """Run every service. They call each other by gRPC, on a private port with a random token."""
    _import_service("gateway").check_access(settings)
    with server_process("serve") as supervisor, _lock_data_dir(settings.data_dir):
        overrides = {
            "internal_token": SecretStr(secrets.token_urlsafe(32)),
            **dict.fromkeys(
                ("internal_tls_cert_file", "internal_tls_key_file", "internal_tls_ca_file")
            ),
            "database_url": settings.serve_database_url,
            "storage_url": settings.serve_storage_url,
        }
        settings = settings.model_copy(update=overrides)
        server = RpcServer(settings)
        peers = ("report_address", "ingest_address", "temporal_address")
        settings = settings.model_copy(update=dict.fromkeys(peers, server.bind("127.0.0.1", 0)))
        context = ServiceContext(
            settings, supervisor, QueueBus(supervisor), server, is_single_process=True
        )
        for name in ("report", "temporal", "embedding", "ingest"):
            _import_service(name).start(context)
        with server.serving():
            _run_gateway(settings, supervisor, on_ready)


def run_one(name: str, settings: ServiceSettings) -> None:
    with server_process(name) as supervisor:
        if name == "gateway":
            _run_gateway(settings, supervisor, partial(_log.info, "ready at %s and %s"))
            return
        if settings.lacks_internal_token:
            raise ValueError(f"on {settings.host} this service needs ENDOPARSE_INTERNAL_TOKEN")
        bus = open_kafka_bus(settings, supervisor)
        server = RpcServer(settings)
        port = DEFAULT_GRPC_PORTS[name] if settings.grpc_port is None else settings.grpc_port
        address = server.bind(settings.host, port)
        _import_service(name).start(ServiceContext(settings, supervisor, bus, server))
        with server.serving(), open_probes(settings):
            _log.info("ready at %s", address)
            supervisor.pause(None)


def _run_gateway(
    settings: ServiceSettings, supervisor: Supervisor, announce: Callable[[str, str], None]
) -> None:
    with ExitStack() as stack:

        def on_ready(url: str, grpc_address: str) -> None:
            # Open the health port only now that the gateway listens. Otherwise Kubernetes could
            # send the pod calls that it cannot yet accept.
            stack.enter_context(open_probes(settings))
            announce(url, grpc_address)

        _import_service("gateway").run(settings, supervisor, on_ready)


def open_kafka_bus(settings: ServiceSettings, supervisor: Supervisor) -> "KafkaBus":
    try:
        from endoparse_runtime.messaging.kafka_bus import KafkaBus
    except ModuleNotFoundError as error:
        raise ValueError("a cluster's services need the extra: endoparse[cluster]") from error
    return KafkaBus(settings, supervisor)


def _import_service(name: str) -> ModuleType:
    """Import one service. A replica that imports no other service restarts sooner."""
    return import_and_freeze(f"endoparse_{name}.service")


@contextmanager
def server_process(name: str) -> Iterator[Supervisor]:
    """Set up logging and signals for a long-running command, and stop its threads at the end."""
    start_logging(name)
    # Only this user may read the files that a server writes, as they hold patients' records.
    os.umask(0o077)
    supervisor = Supervisor()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: supervisor.stop())
    try:
        with suppress(Stopping):
            yield supervisor
    finally:
        supervisor.stop()
        supervisor.join(GRACE_SECONDS)


@contextmanager
def _lock_data_dir(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise ValueError(f"another server is using {folder}") from error
        yield
