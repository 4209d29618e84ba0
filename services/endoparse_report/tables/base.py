"""The base class and the column types of the report service's tables."""

from typing import Annotated

import sqlalchemy as sa
from sqlalchemy.orm import mapped_column

from endoparse_runtime.persistence.rows import BaseRow

metadata = sa.MetaData()

EnumValue = Annotated[str, mapped_column(sa.String(16))]
Sha256 = Annotated[str, mapped_column(sa.String(64))]
# The key of a row that is deleted together with its procedure.
OwnerId = Annotated[
    str, mapped_column(sa.ForeignKey("report_procedures.id", ondelete="CASCADE"), primary_key=True)
]
# Without this option, SQLite gives the number of a deleted row to the next new one.
NEVER_REUSE_KEYS = {"sqlite_autoincrement": True}


class ReportRow(BaseRow):
    __abstract__ = True
    metadata = metadata
