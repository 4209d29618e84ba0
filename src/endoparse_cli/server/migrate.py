"""`endoparse migrate`."""

from functools import partial

import typer

from endoparse_cli import terminal
from endoparse_cli.options import checking_the_call
from endoparse_runtime.settings import ServiceSettings


def migrate() -> None:
    """Bring a cluster's tables up to date and create its topics, waiting for their servers.

    Each service does the same as it starts. This is for doing it first, or with greater rights.
    """
    from endoparse_cli.server.hosting import cluster_bus, process
    from endoparse_runtime.service_context import open_database

    with checking_the_call(), process("migrate") as supervisor:
        settings = ServiceSettings()
        database, bus = open_database(settings), cluster_bus(settings, supervisor)
        for owner in ("ingest", "temporal", "report"):
            supervisor.retry_on_outage(partial(database.migrate, f"endoparse_{owner}"))
        supervisor.retry_on_outage(bus.create_topics)
        terminal.out.print("The tables and the topics are ready.")
        return
    # It was stopped before it was done.
    raise typer.Exit(1)
