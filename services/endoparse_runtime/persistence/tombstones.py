"""Erasing all that a service stores of a procedure, so that it stays erased."""

import sqlalchemy as sa


def erase(connection: sa.Connection, tombstones: sa.Table, procedure_id: str) -> None:
    """From every table that shares the tombstones' metadata."""
    for table in tombstones.metadata.sorted_tables:
        connection.execute(table.delete().filter_by(procedure_id=procedure_id))
    connection.execute(tombstones.insert(), {"procedure_id": procedure_id})


def is_erased(connection: sa.Connection, tombstones: sa.Table, procedure_id: str) -> bool:
    found = connection.execute(tombstones.select().filter_by(procedure_id=procedure_id))
    return found.first() is not None
