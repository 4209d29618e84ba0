"""`endoparse watch` and `endoparse receive`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.timeline.labels import Procedure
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
from endoparse_cli.options import ProcedureOption, ServedModelOption

RoomOption = Annotated[
    str | None,
    typer.Option(
        "--room", metavar="NAME", help="The room, as orders name it, to record for each exam."
    ),
]
StateDirOption = Annotated[
    Path, typer.Option(metavar="DIR", help="Holds recordings until the server has them.")
]


def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", readable=False)],
    server: ServerOption,
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    unit: UnitOption = None,
    room: RoomOption = None,
    model: ServedModelOption = None,
    quiet_seconds: Annotated[
        float,
        typer.Option(
            metavar="N", min=0.1, help="Submit a file once it is unchanged for this long."
        ),
    ] = 60,
    state_dir: StateDirOption = STATE_DIR,
    health_address: HealthAddressOption = None,
) -> None:
    """Submit each recording in a folder, once its recorder has finished with it."""
    # This import takes a second, so it is here where --help does not wait for it.
    from endoparse_connectors.folder.watcher import Watcher

    with connector_process("watch", server, health_address) as (client, supervisor):
        new = NewProcedure(procedure=procedure, unit=unit, room=room, model=model)
        Watcher(folder, state_dir, client, new, quiet_seconds).run(supervisor)


def receive(
    server: ServerOption,
    procedure: Annotated[
        Procedure,
        typer.Option(
            case_sensitive=False, help="Used unless the called AE title or the header says."
        ),
    ] = Procedure.COLONOSCOPY,
    unit: UnitOption = None,
    room: RoomOption = None,
    model: ServedModelOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 11112,
    state_dir: StateDirOption = STATE_DIR,
    health_address: HealthAddressOption = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TITLE@IP",
            help="A calling AE title and its address. May be repeated.",
            rich_help_panel=ACCESS_PANEL,
        ),
    ] = None,
    tls_cert: TlsCertOption = None,
    tls_key: TlsKeyOption = None,
    tls_client_ca: TlsClientCaOption = None,
) -> None:
    """Receive DICOM video and stills by C-STORE, and submit them to a server."""
    from endoparse_connectors.access import AccessPolicy, Sender, mutual_tls
    from endoparse_connectors.dicom.listener import listen

    with connector_process("receive", server, health_address) as (client, supervisor):
        senders = [Sender.parse(each) for each in allow or ()]
        access = AccessPolicy(host, senders, mutual_tls(tls_cert, tls_key, tls_client_ca))
        new = NewProcedure(procedure=procedure, unit=unit, room=room, model=model)
        listen(access, port, state_dir, client, new, supervisor)
