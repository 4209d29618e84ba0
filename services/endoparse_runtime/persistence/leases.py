"""Leases: one replica at a time works on a row, and another takes over if that replica dies.

The holder renews its lease while it works. If the holder is killed or freezes, the lease expires
and anyone may acquire it. A frozen holder that wakes up after such a takeover can no longer change
the row through its `Lease`, because each write checks the holder's token.

Expiry uses the replicas' wall clocks, which must agree to well within the length of a lease.
"""

import time
import uuid
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_runtime.persistence.rows import BaseRow

_RELEASED = {"holder": None, "held_until_epoch_seconds": 0}


class LeasedRow(BaseRow):
    """The columns of a table whose rows can be leased."""

    __abstract__ = True

    # A random token, which is new each time that the lease is acquired.
    holder: Mapped[str | None] = mapped_column(sa.String(32))
    held_until_epoch_seconds: Mapped[float] = mapped_column(server_default="0")

    @property
    def is_leased(self) -> bool:
        return self.held_until_epoch_seconds > time.time()

    @classmethod
    def where_not_leased(cls) -> sa.ColumnElement[bool]:
        return cls.held_until_epoch_seconds <= time.time()


@dataclass(frozen=True)
class Lease:
    """One holder's lease on one row. Every method runs in the caller's transaction."""

    table: type[LeasedRow]
    key: dict[str, str]
    seconds: float
    holder: str

    @classmethod
    def acquire(
        cls,
        connection: sa.Connection,
        table: type[LeasedRow],
        key: dict[str, str],
        seconds: float,
        *,
        force: bool = False,
    ) -> Self | None:
        """Lease the row with this primary key. Return None if it is missing or is leased.

        `force` takes the row from a holder whose lease has not expired.
        """
        holder = uuid.uuid4().hex
        statement = sa.update(table).filter_by(**key)
        if not force:
            statement = statement.where(table.where_not_leased())
        values = {"holder": holder, "held_until_epoch_seconds": time.time() + seconds}
        is_acquired = connection.execute(statement, values).rowcount
        return cls(table, key, seconds, holder) if is_acquired else None

    def renew(self, connection: sa.Connection, **values: object) -> bool:
        """Extend the lease and set these columns. Return False if the lease has been lost.

        An expired lease is not lost until someone else acquires it, or its row is deleted.
        """
        until = {"held_until_epoch_seconds": time.time() + self.seconds}
        return self._update(connection, values | until)

    def release(self, connection: sa.Connection, **values: object) -> bool:
        """Free the row and set these columns. Return False if the lease has been lost."""
        return self._update(connection, values | _RELEASED)

    def delete_row(self, connection: sa.Connection) -> None:
        """Delete the leased row, unless the lease has been lost."""
        connection.execute(sa.delete(self.table).filter_by(holder=self.holder, **self.key))

    def _update(self, connection: sa.Connection, values: dict[str, object]) -> bool:
        statement = sa.update(self.table).filter_by(holder=self.holder, **self.key)
        return bool(connection.execute(statement, values).rowcount)


def release_all(connection: sa.Connection, table: type[LeasedRow], **values: object) -> None:
    """Free every row and set these columns. Use it only when no holder can still be running."""
    connection.execute(sa.update(table), values | _RELEASED)
