"""`endoparse orders`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from endoparse_api.resources.procedures import NewProcedure
from endoparse_cli.client.connection import ServerOption
from endoparse_cli.client.connector_options import (
    ACCESS_PANEL,
    STATE_DIR,
    HealthAddressOption,
    HostOption,
    PortOption,
    TlsCertOption,
    TlsClientCaOption,
    TlsKeyOption,
    UnitOption,
    connector_process,
)

_log = logging.getLogger("endoparse_connectors")


def orders(
    server: ServerOption,
    site_file: Annotated[
        Path | None,
        typer.Option(
            "--site", metavar="FILE", help="The hospital's codes, and any worklist to query."
        ),
    ] = None,
    unit: UnitOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 2575,
    state_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="Remembers which worklist items were sent.")
    ] = STATE_DIR,
    health_address: HealthAddressOption = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IP", help="A sender's address. May be repeated.", rich_help_panel=ACCESS_PANEL
        ),
    ] = None,
    tls_cert: TlsCertOption = None,
    tls_key: TlsKeyOption = None,
    tls_client_ca: TlsClientCaOption = None,
) -> None:
    """Take orders and patient changes from HL7 v2 or a DICOM worklist to a server."""
    # These imports take a second, so they are here where --help does not wait for them.
    from endoparse_connectors.access import AccessPolicy, Sender, mutual_tls
    from endoparse_connectors.orders.hl7_intake import Hl7Intake
    from endoparse_connectors.orders.mllp import listen
    from endoparse_connectors.orders.site import Site
    from endoparse_connectors.orders.worklist import WorklistPoller

    with connector_process("orders", server, health_address) as (client, supervisor):
        senders = [Sender.from_address(each) for each in allow or ()]
        access = AccessPolicy(host, senders, mutual_tls(tls_cert, tls_key, tls_client_ca))
        site = Site.from_file(site_file) if site_file else Site()
        # A wrong --unit stops the command now, instead of refusing every order later.
        unit = NewProcedure(procedure="colonoscopy", unit=unit).unit
        if not site.procedures:
            _log.warning("--site lists no procedures, so other departments' orders may be stored")
        if site.worklist:
            poller = WorklistPoller(client, site, site.worklist, state_dir, unit)
            supervisor.repeat("querying the worklist", poller.poll, site.worklist.poll_seconds)
        listen(access, port, Hl7Intake(client, site, unit).answer, supervisor)
