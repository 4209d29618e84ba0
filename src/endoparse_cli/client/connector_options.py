"""The options that `watch`, `receive` and `orders` share, and the process that they run in."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from endoparse_api import Client
from endoparse_cli.client.connection import open_client
from endoparse_cli.options import exit_on_usage_error

if TYPE_CHECKING:
    from endoparse_runtime.supervisor import Supervisor

STATE_DIR = Path("endoparse-intake")
ACCESS_PANEL = "Who may send"
# How long the client retries a call. It is short because a connector or its sender retries anyway,
# and should not be blocked meanwhile.
_PATIENCE_SECONDS = 3.0


def _tls_file_option(help_text: str) -> Any:
    return typer.Option(metavar="FILE", help=help_text, rich_help_panel=ACCESS_PANEL)


UnitOption = Annotated[
    str | None,
    typer.Option("--unit", metavar="NAME", help="The endoscopy unit to record for each exam."),
]
HostOption = Annotated[str, typer.Option(metavar="IP", help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(metavar="N", min=0, max=65535)]
TlsCertOption = Annotated[Path | None, _tls_file_option("This listener's certificate.")]
TlsKeyOption = Annotated[Path | None, _tls_file_option("The certificate's private key.")]
TlsClientCaOption = Annotated[
    Path | None, _tls_file_option("The CA that signs the senders' certificates.")
]
HealthAddressOption = Annotated[
    str | None, typer.Option(metavar="IP:PORT", help="Answer gRPC health checks here.")
]


@contextmanager
def connector_process(
    name: str, server: str, health_address: str | None
) -> Iterator[tuple[Client, "Supervisor"]]:
    # These imports take a second, so they are here where --help does not wait for them.
    from endoparse_cli.server.hosting import server_process
    from endoparse_runtime.monitoring.probes import open_health_port

    with exit_on_usage_error(), ExitStack() as stack:
        client = stack.enter_context(open_client(server, patience_seconds=_PATIENCE_SECONDS))
        supervisor = stack.enter_context(server_process(name))
        if health_address:
            host, _, port = health_address.rpartition(":")
            if not (host and port.isdecimal() and int(port) < 2**16):
                raise ValueError("--health-address is an address and a port, such as 0.0.0.0:8081")
            stack.enter_context(open_health_port(host.strip("[]"), int(port)))
        yield client, supervisor
