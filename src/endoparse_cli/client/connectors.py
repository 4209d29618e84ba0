"""`endoparse watch` and `endoparse receive`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from endoparse.timeline.labels import Procedure
from endoparse_api.resources.procedures import NewProcedure
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.options import ProcedureOption, ServedModelOption, exit_on_usage_error

UnitOption = Annotated[
    str | None,
    typer.Option("--unit", metavar="NAME", help="The endoscopy unit to record for each exam."),
]
StateDirOption = Annotated[
    Path, typer.Option(metavar="DIR", help="Holds recordings until the server has them.")
]

_STATE_DIR = Path("endoparse-intake")
# How long the client retries a call. It is short because the watcher and a DICOM sender both retry
# by themselves, and should not be blocked meanwhile.
_PATIENCE_SECONDS = 3.0


def _tls_file_option(help_text: str) -> Any:
    return typer.Option(metavar="FILE", help=help_text, rich_help_panel="Who may send")


def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", readable=False)],
    server: ServerOption,
    procedure: ProcedureOption = Procedure.COLONOSCOPY,
    unit: UnitOption = None,
    model: ServedModelOption = None,
    quiet_seconds: Annotated[
        float,
        typer.Option(
            metavar="N", min=0.1, help="Submit a file once it is unchanged for this long."
        ),
    ] = 60,
    state_dir: StateDirOption = _STATE_DIR,
) -> None:
    """Submit each recording in a folder, once its recorder has finished with it."""
    # These imports take a second, so they are here where --help does not wait for them.
    from endoparse_cli.server.hosting import server_process
    from endoparse_connectors.folder.watcher import Watcher

    with exit_on_usage_error(), server_process("watch") as supervisor:
        new = NewProcedure(procedure=procedure, unit=unit, model=model)
        with open_client(server, patience_seconds=_PATIENCE_SECONDS) as client:
            Watcher(folder, state_dir, client, new, quiet_seconds).run(supervisor)


def receive(
    server: ServerOption,
    procedure: Annotated[
        Procedure,
        typer.Option(
            case_sensitive=False, help="Used unless the called AE title is EGD or COLONOSCOPY."
        ),
    ] = Procedure.COLONOSCOPY,
    unit: UnitOption = None,
    model: ServedModelOption = None,
    host: Annotated[
        str, typer.Option(metavar="IP", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535)] = 11112,
    state_dir: StateDirOption = _STATE_DIR,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TITLE@IP",
            help="A calling AE title and its address. May be repeated.",
            rich_help_panel="Who may send",
        ),
    ] = None,
    tls_cert: Annotated[Path | None, _tls_file_option("This listener's certificate.")] = None,
    tls_key: Annotated[Path | None, _tls_file_option("The certificate's private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, _tls_file_option("The CA that signs the senders' certificates.")
    ] = None,
) -> None:
    """Receive DICOM video by C-STORE, and submit it to a server."""
    from endoparse_cli.server.hosting import server_process
    from endoparse_connectors.dicom.access import AccessPolicy, Sender, mutual_tls
    from endoparse_connectors.dicom.listener import listen

    with exit_on_usage_error(), server_process("receive") as supervisor:
        senders = [Sender.parse(each) for each in allow or ()]
        access = AccessPolicy(host, senders, mutual_tls(tls_cert, tls_key, tls_client_ca))
        new = NewProcedure(procedure=procedure, unit=unit, model=model)
        with open_client(server, patience_seconds=_PATIENCE_SECONDS) as client:
            listen(access, port, state_dir, client, new, supervisor)
