"""Tombstones: the ids of erased procedures, kept so that a replay cannot bring one back."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_runtime.persistence.rows import BaseRow, ProcedureId


class BaseTombstoneRow(BaseRow):
    __abstract__ = True

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)

    @classmethod
    def erase_procedure(cls, connection: sa.Connection, procedure_id: str) -> None:
        """Delete the procedure's rows from every table of this service, and add its tombstone."""
        for table in cls.metadata.sorted_tables:
            connection.execute(table.delete().filter_by(procedure_id=procedure_id))
        connection.execute(sa.insert(cls), {"procedure_id": procedure_id})

    @classmethod
    def exists(cls, connection: sa.Connection, procedure_id: str) -> bool:
        query = sa.select(cls.procedure_id).where(cls.procedure_id == procedure_id)
        return connection.scalar(query) is not None
