"""Reading and saving checkpoints."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from endoparse.video.sampling import first_sample
from endoparse_api.v1.internal_pb2 import Position, Tracks
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, Run
from endoparse_runtime.database import Database
from endoparse_temporal import tables


@dataclass(frozen=True)
class Checkpoint:
    """A run's position with the state that belongs to it. Version 0 has not been saved."""

    next_index: int
    version: int = 0
    hole_until_index: int | None = None
    resume_state: bytes = b""
    memory: bytes = b""
    live_state: bytes = b""
    end_message: bytes | None = None
    outcome: bytes | None = None


class OvertakenError(Exception):
    """Another consumer has saved this run since it was read, or it has been erased."""


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, run: Run) -> tuple[Checkpoint, list[EmbeddingBatch]] | None:
        """The checkpoint and the batches that wait beyond a hole; None once erased."""
        table, batches = tables.checkpoints, tables.batches
        with self._database.reading() as connection:
            columns = [table.c[name] for name in Checkpoint.__dataclass_fields__]
            row = connection.execute(sa.select(*columns).where(_of(table, run))).first()
            if row is None:
                is_erased = _is_erased(connection, run.procedure_id)
                return None if is_erased else (Checkpoint(_first_index(run)), [])
            if row.hole_until_index is None:
                return Checkpoint(*row), []
            beyond = _of(batches, run) & (batches.c.from_index >= row.next_index)
            waiting = connection.scalars(sa.select(batches.c.batch).where(beyond))
            return Checkpoint(*row), list(map(EmbeddingBatch.FromString, waiting))

    def save(
        self, run: Run, before: Checkpoint, after: Checkpoint, batches: Mapping[int, EmbeddingBatch]
    ) -> None:
        """`batches`, by the index that each counts from, replace all that were waiting."""
        table = tables.batches
        with self._database.writing(run.procedure_id) as connection:
            _replace(connection, run, before, after)
            if before.hole_until_index is not None:
                waiting = _of(table, run) & (table.c.from_index >= before.next_index)
                connection.execute(table.delete().where(waiting))
            if batches:
                rows = [
                    _key(run) | {"from_index": index, "batch": batch.SerializeToString()}
                    for index, batch in batches.items()
                ]
                connection.execute(table.insert(), rows)

    def batches(self, run: Run) -> Iterator[tuple[int, EmbeddingBatch]]:
        table = tables.batches
        query = sa.select(table.c.from_index, table.c.batch).where(_of(table, run))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(table.c.from_index)).all()
        return ((index, EmbeddingBatch.FromString(batch)) for index, batch in rows)

    def conclude(self, run: Run, before: Checkpoint, outcome: bytes, tracks: Tracks | None) -> None:
        """Keep the outcome and the tracks, and nothing that only led to them."""
        after = Checkpoint(before.next_index, resume_state=before.resume_state, outcome=outcome)
        with self._database.writing(run.procedure_id) as connection:
            _replace(connection, run, before, after)
            connection.execute(tables.batches.delete().where(_of(tables.batches, run)))
            if tracks:
                row = _key(run) | {"tracks": tracks.SerializeToString()}
                connection.execute(tables.tracks.insert(), row)

    def position(self, run: Run) -> Position:
        table = tables.checkpoints
        query = sa.select(table.c.next_index, table.c.resume_state, table.c.hole_until_index)
        with self._database.reading() as connection:
            row = connection.execute(query.where(_of(table, run))).first()
        return Position(**row._asdict()) if row else Position(next_index=_first_index(run))

    def tracks(self, procedure_id: str, run_number: int) -> Tracks | None:
        run = Run(procedure_id=procedure_id, number=run_number)
        with self._database.reading() as connection:
            stored = connection.scalar(
                sa.select(tables.tracks.c.tracks).where(_of(tables.tracks, run))
            )
        return None if stored is None else Tracks.FromString(stored)

    def erase(self, procedure_id: str) -> None:
        with self._database.writing(procedure_id) as connection:
            for table in tables.metadata.sorted_tables:
                connection.execute(table.delete().where(table.c.procedure_id == procedure_id))
            connection.execute(tables.tombstones.insert(), {"procedure_id": procedure_id})
        self._database.scrub()


def _replace(connection: sa.Connection, run: Run, before: Checkpoint, after: Checkpoint) -> None:
    """What stops a consumer that has lost its partition from overwriting its successor's work."""
    table, values = tables.checkpoints, asdict(after) | {"version": before.version + 1}
    if before.version:
        unchanged = _of(table, run) & (table.c.version == before.version)
        if not connection.execute(table.update().where(unchanged), values).rowcount:
            raise OvertakenError
    elif _is_erased(connection, run.procedure_id) or connection.scalar(
        sa.select(table.c.version).where(_of(table, run))
    ):
        raise OvertakenError
    else:
        connection.execute(table.insert(), _key(run) | values)


def _is_erased(connection: sa.Connection, procedure_id: str) -> bool:
    found = tables.tombstones.select().where(tables.tombstones.c.procedure_id == procedure_id)
    return connection.execute(found).first() is not None


def _of(table: sa.Table, run: Run) -> sa.ColumnElement[bool]:
    return (table.c.procedure_id == run.procedure_id) & (table.c.run_number == run.number)


def _key(run: Run) -> dict[str, object]:
    return {"procedure_id": run.procedure_id, "run_number": run.number}


def _first_index(run: Run) -> int:
    return first_sample(run.from_seconds, run.sample_rate_hz)[0]
