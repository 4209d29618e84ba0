"""Typed rows. Each table is declared once, as a class, and a query returns instances of it.

A fetched row is a snapshot. It belongs to no ORM session, so changing it stores nothing and it
never reloads itself. Write with `sa.insert`, `sa.update` and `sa.delete` on a connection.
"""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session, mapped_column

ProcedureId = Annotated[str, mapped_column(sa.String(36))]
# An auto-incrementing primary key. SQLite increments a column only if its type is named INTEGER.
SerialKey = Annotated[
    int, mapped_column(sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True)
]
# Stores None as SQL's NULL, which `IS NULL` finds, and not as JSON's `null`.
NULLABLE_JSON = sa.JSON(none_as_null=True)


class BaseRow(DeclarativeBase):
    """Each service derives an abstract class from this, with a `metadata` for its own tables."""

    type_annotation_map: ClassVar = {str: sa.Text, float: sa.Double}

    def as_dict(self) -> dict[str, Any]:
        """Return the columns that the query loaded, by name."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.as_dict() == other.as_dict()


RowT = TypeVar("RowT", bound=BaseRow)


def fetch_all(connection: sa.Connection, query: sa.Select[RowT]) -> Sequence[RowT]:
    """Run the query within the connection's transaction."""
    with Session(connection, autoflush=False) as session:
        return session.scalars(query).all()


def fetch_first(connection: sa.Connection, query: sa.Select[RowT]) -> RowT | None:
    return next(iter(fetch_all(connection, query)), None)
