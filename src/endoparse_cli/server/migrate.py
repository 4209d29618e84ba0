"""`endoparse migrate`."""

from functools import partial

import typer

from endoparse_cli import terminal
from endoparse_cli.options import exit_on_usage_error
from endoparse_runtime.settings import ServiceSettings


def migrate() -> None:
    """Update a cluster's tables and create its topics. Waits for PostgreSQL and Kafka to be up.

    Each service also does this at its start. Use this command to do it first, or with more rights.
    """
    from endoparse_cli.server.hosting import open_kafka_bus, server_process
    from endoparse_runtime.service_context import open_database

    with exit_on_usage_error(), server_process("migrate") as supervisor:
        settings = ServiceSettings()
        database, bus = open_database(settings), open_kafka_bus(settings, supervisor)
        for owner in ("ingest", "temporal", "report"):
            supervisor.retry_on_outage(partial(database.migrate, f"endoparse_{owner}"))
        supervisor.retry_on_outage(bus.create_topics)
        terminal.out.print("The tables and the topics are ready.")
        return
    # A signal stopped the command before it had finished.
    raise typer.Exit(1)
