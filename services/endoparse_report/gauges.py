"""The metrics that are read from the database."""

from collections.abc import Iterable

import sqlalchemy as sa

from endoparse_api.resources import State
from endoparse_report.delivery.outbox import UNSETTLED
from endoparse_report.tables import deliveries, procedures
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.persistence.database import Database


def measure(database: Database, destinations: Iterable[str]) -> None:
    with database.reading() as connection:

        def count(table: sa.Table, **equal: str) -> int:
            return (
                connection.scalar(sa.select(sa.func.count()).select_from(table).filter_by(**equal))
                or 0
            )

        metrics.PROCESSING.set(count(procedures, state=State.PROCESSING))
        for name in destinations:
            for state in UNSETTLED:
                metrics.OUTBOX.labels(name, state).set(
                    count(deliveries, destination=name, state=state)
                )
