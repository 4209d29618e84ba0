"""`endoparse serve` and `endoparse service`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from endoparse_cli import terminal
from endoparse_cli.options import exit_on_usage_error
from endoparse_runtime.settings import ServiceSettings


class ServiceName(StrEnum):
    INGEST = "ingest"
    EMBEDDING = "embedding"
    TEMPORAL = "temporal"
    REPORT = "report"
    GATEWAY = "gateway"


def serve(
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The data folder. Default: endoparse-data")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="H", help="The address to listen on. Default: 127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="The REST port. Default: 8080")
    ] = None,
    grpc_port: Annotated[
        int | None, typer.Option(metavar="N", help="The gRPC port. Default: 50051")
    ] = None,
) -> None:
    """Run the whole system in one process. No other server is needed."""
    # This import takes a second, so it is here where --help does not wait for it.
    from endoparse_cli.server.hosting import run_all

    def announce(url: str, grpc_address: str) -> None:
        terminal.out.print(f"endoparse is ready: REST at {url}, gRPC at {grpc_address}")

    given: dict[str, Any] = {
        "data_dir": data_dir,
        "host": host,
        "port": port,
        "grpc_port": grpc_port,
    }
    with exit_on_usage_error():
        run_all(ServiceSettings(**{k: v for k, v in given.items() if v is not None}), announce)


def service(name: Annotated[ServiceName, typer.Argument(metavar="NAME")]) -> None:
    """Run one service of a cluster: ingest, embedding, temporal, report or gateway."""
    from endoparse_cli.server.hosting import run_one

    with exit_on_usage_error():
        run_one(name, ServiceSettings())
