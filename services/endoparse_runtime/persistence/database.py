"""The SQLite or PostgreSQL database: transactions, named locks and migrations."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from endoparse_runtime.errors import outage
from endoparse_runtime.persistence.disk_reserve import DiskReserve

_POSTGRESQL_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 30_000}
_TAKE_LOCKS = sa.text(
    "SELECT pg_advisory_xact_lock(hashtextextended(name, 0))"
    " FROM unnest(CAST(:locks AS text[])) AS name"
)


class Database:
    """A connection pool. If the database is unreachable, every method raises an outage error."""

    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError) as error:
            raise ValueError("ENDOPARSE_DATABASE_URL is not a URL") from error
        self._is_sqlite = address.get_backend_name() == "sqlite"
        if not self._is_sqlite:
            address = address.set(drivername="postgresql+psycopg")
        self.engine = sa.create_engine(
            address,
            hide_parameters=True,
            pool_size=10,
            pool_pre_ping=not self._is_sqlite,
            connect_args={"timeout": 30} if self._is_sqlite else _POSTGRESQL_OPTIONS,
        )
        prepare = _prepare_sqlite if self._is_sqlite else _prepare_postgresql
        sa.event.listen(self.engine, "connect", prepare)
        # SQLite allows one writer and makes the others sleep and retry. A lock wakes them sooner.
        self._writer_lock: AbstractContextManager[object] = (
            threading.Lock() if self._is_sqlite else nullcontext()
        )
        self._reserve = (
            DiskReserve(Path(f"{address.database}-reserve")) if self._is_sqlite else None
        )

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Open a read transaction, in which every statement sees the same snapshot."""
        with _errors_as_outages(), self.engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ").begin()
            yield connection

    @contextmanager
    def writing(self, *locks: str) -> Iterator[sa.Connection]:
        """Open a write transaction that holds these named locks, such as a procedure's id.

        Transactions that share a lock run one after another, across all replicas.
        """
        if self._reserve:
            self._reserve.release_for_writing()
        with self._writer_lock, _errors_as_outages(), self.engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif locks:
                # Taking the locks in sorted order prevents deadlocks.
                connection.execute(_TAKE_LOCKS, {"locks": sorted(set(locks))})
            yield connection

    @contextmanager
    def erasing(self, *locks: str) -> Iterator[sa.Connection]:
        """Like `writing`, but it works on a full disk and leaves no copy of the deleted rows."""
        if self._reserve:
            self._reserve.release_for_erasure()
        with self.writing(*locks) as connection:
            yield connection
        self.scrub()

    def refill_reserve(self) -> None:
        """Top up the disk space that is set aside for `erasing`."""
        if self._reserve:
            self._reserve.refill()

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, which still holds copies of deleted rows."""
        if self._is_sqlite:
            with self._writer_lock, _errors_as_outages(), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def migrate(self, package: str) -> None:
        """Bring one service's tables up to date, in one transaction."""
        config = migration_config(package)
        with self.writing("migrations") as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ValueError(f"a later release has written this database: {error}") from error


def migration_config(package: str) -> Config:
    config = Config(attributes={"table": f"{package}_version"})
    config.set_main_option("script_location", "endoparse_runtime.persistence:alembic")
    config.set_main_option("path_separator", "newline")
    config.set_main_option(
        "version_locations", str(files(package) / "migrations").replace("%", "%%")
    )
    return config


@contextmanager
def _errors_as_outages() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError) as error:
        # Keep only the first line. PostgreSQL's further lines quote values, such as names.
        cause = str(error.orig).partition("\n")[0]
        raise outage(f"the database is not available: {cause}") from error
    except sa.exc.TimeoutError as error:
        raise outage("the database has no connection free") from error


def _prepare_sqlite(connection: Any, _: object) -> None:
    # Turn off the driver's own transactions, which begin only at the first write.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgresql(connection: Any, _: object) -> None:
    # The timeout stops a frozen replica from holding a procedure's lock for ever.
    connection.execute("SET idle_in_transaction_session_timeout = '20s'")
    connection.commit()
