"""Updates the metrics that are counts of database rows."""

from collections.abc import Iterable
from itertools import product

import sqlalchemy as sa

from endoparse_api.resources.procedures import State
from endoparse_report.delivery.outbox import UNFINISHED
from endoparse_report.tables import DeliveryRow, ProcedureRow
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.persistence.database import Database


def update_gauges(database: Database, destinations: Iterable[str]) -> None:
    count = sa.select(sa.func.count())
    with database.reading() as connection:
        processing = count.where(ProcedureRow.state == State.PROCESSING)
        metrics.PROCESSING.set(connection.scalar(processing) or 0)
        for name, state in product(destinations, UNFINISHED):
            waiting = count.where(DeliveryRow.destination == name, DeliveryRow.state == state)
            metrics.OUTBOX.labels(name, state).set(connection.scalar(waiting) or 0)
