"""Reading and saving checkpoints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse.video.samples.from_recording import first_sample
from endoparse_api.v1.internal_pb2 import Position, Tracks
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, Run
from endoparse_runtime.messaging.bus import run_key
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.tombstones import erase, is_erased
from endoparse_temporal import tables

_UPDATE = tables.checkpoints.update().filter_by(
    procedure_id=sa.bindparam("id"), run_number=sa.bindparam("number")
)


@dataclass(frozen=True)
class Checkpoint:
    """A run's position with the state that belongs to it. Version 0 has not been saved."""

    next_index: int
    version: int = 0
    hole_until_index: int | None = None
    resume_state: bytes = b""
    memory_lag_samples: int = 0
    live_state: bytes = b""
    end_message: bytes | None = None
    outcome: bytes | None = None


class StoredMemory(NamedTuple):
    """What the causal network's state can be worked out from."""

    # Empty before the first sample.
    content: bytes
    # Those read since, by the index that each counts from.
    batches: list[tuple[int, EmbeddingBatch]]


class Loaded(NamedTuple):
    checkpoint: Checkpoint
    # The batches that lie beyond a hole.
    waiting: list[EmbeddingBatch]
    # None if the caller knows this version already.
    memory: StoredMemory | None


class Change(NamedTuple):
    run: Run
    before: Checkpoint
    after: Checkpoint
    # By the index that each counts from. They replace all that were waiting.
    batches: Mapping[int, EmbeddingBatch]
    # None leaves it as it is.
    memory: bytes | None = None


class Store:
    """A save is refused if another consumer has saved the run since it was read, or it is erased.

    Runs are loaded and saved together, since a transaction costs more than a live sample does.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, runs: Sequence[Run], known_versions: Sequence[int]) -> list[Loaded | None]:
        """None for a run that has been erased."""
        with self._database.reading() as connection:
            rows = _rows(connection, runs, Checkpoint.__dataclass_fields__)
            return [
                _loaded(connection, *each) for each in zip(runs, rows, known_versions, strict=True)
            ]

    def save(self, changes: Sequence[Change]) -> list[bool]:
        """Whether each was saved."""
        if not changes:
            return []
        table = tables.batches
        with self._database.writing(*(each.run.procedure_id for each in changes)) as connection:
            are_saved = _replace(connection, changes)
            rows = []
            for run, before, _, batches, _ in compress(changes, are_saved):
                if before.hole_until_index is not None:
                    connection.execute(table.delete().where(_from(run, before.next_index)))
                rows += [
                    _key(run) | {"from_index": index, "batch": batch.SerializeToString()}
                    for index, batch in batches.items()
                ]
            if rows:
                connection.execute(table.insert(), rows)
        return are_saved

    def batches(self, run: Run) -> list[tuple[int, EmbeddingBatch]]:
        with self._database.reading() as connection:
            return _batches(connection, run, 0)

    def conclude(self, run: Run, before: Checkpoint, outcome: bytes, tracks: Tracks | None) -> bool:
        """Keep the outcome and the tracks, and nothing that only led to them."""
        after = Checkpoint(before.next_index, resume_state=before.resume_state, outcome=outcome)
        with self._database.writing(run.procedure_id) as connection:
            if not all(_replace(connection, [Change(run, before, after, {}, b"")])):
                return False
            connection.execute(tables.batches.delete().where(_of(tables.batches, run)))
            if tracks:
                row = _key(run) | {"tracks": tracks.SerializeToString()}
                connection.execute(tables.tracks.insert(), row)
        return True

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
        with self._database.erasing(procedure_id) as connection:
            erase(connection, tables.tombstones, procedure_id)


def _rows(
    connection: sa.Connection, runs: Sequence[Run], columns: Iterable[str]
) -> list[sa.Row[Any] | None]:
    """Each run's checkpoint: its key, and then these columns."""
    table = tables.checkpoints
    query = sa.select(*(table.c[name] for name in ("procedure_id", "run_number", *columns)))
    ours = query.where(table.c.procedure_id.in_([run.procedure_id for run in runs]))
    found = {(row.procedure_id, row.run_number): row for row in connection.execute(ours)}
    return [found.get(run_key(run)) for run in runs]


def _loaded(
    connection: sa.Connection, run: Run, row: sa.Row[Any] | None, known_version: int
) -> Loaded | None:
    if row is None:
        is_gone = is_erased(connection, tables.tombstones, run.procedure_id)
        return None if is_gone else Loaded(Checkpoint(_first_index(run)), [], StoredMemory(b"", []))
    table, checkpoint = tables.checkpoints, Checkpoint(*list(row)[2:])
    if checkpoint.version == known_version:
        has_hole = checkpoint.hole_until_index is not None
        beyond = _batches(connection, run, checkpoint.next_index) if has_hole else []
        return Loaded(checkpoint, [batch for _, batch in beyond], None)
    content = connection.execute(sa.select(table.c.memory).where(_of(table, run))).scalar_one()
    batches = _batches(connection, run, checkpoint.next_index - checkpoint.memory_lag_samples)
    read = [(index, batch) for index, batch in batches if index < checkpoint.next_index]
    waiting = [batch for _, batch in batches[len(read) :]]
    return Loaded(checkpoint, waiting, StoredMemory(content, read))


def _batches(
    connection: sa.Connection, run: Run, from_index: int
) -> list[tuple[int, EmbeddingBatch]]:
    table = tables.batches
    query = sa.select(table.c.from_index, table.c.batch).order_by(table.c.from_index)
    rows = connection.execute(query.where(_from(run, from_index)))
    return [(index, EmbeddingBatch.FromString(batch)) for index, batch in rows]


def _replace(connection: sa.Connection, changes: Sequence[Change]) -> list[bool]:
    """What stops a consumer that has lost its partition from overwriting its successor's work."""
    updates, memories, are_saved = [], [], []
    rows = _rows(connection, [each.run for each in changes], ["version"])
    for (run, before, after, _, memory), row in zip(changes, rows, strict=True):
        is_saved = (row.version if row else 0) == before.version
        is_saved &= bool(row) or not is_erased(connection, tables.tombstones, run.procedure_id)
        are_saved.append(is_saved)
        values = vars(after) | {"version": before.version + 1}
        if is_saved and row:
            key = {"id": run.procedure_id, "number": run.number}
            updates.append(key | values)
            memories += [] if memory is None else [key | {"memory": memory}]
        elif is_saved:
            new = _key(run) | values | {"memory": memory or b""}
            connection.execute(tables.checkpoints.insert(), new)
    for each in filter(None, (updates, memories)):
        connection.execute(_UPDATE, each)
    return are_saved


def _from(run: Run, index: int) -> sa.ColumnElement[bool]:
    return _of(tables.batches, run) & (tables.batches.c.from_index >= index)


def _of(table: sa.Table, run: Run) -> sa.ColumnElement[bool]:
    return (table.c.procedure_id == run.procedure_id) & (table.c.run_number == run.number)


def _key(run: Run) -> dict[str, object]:
    return {"procedure_id": run.procedure_id, "run_number": run.number}


def _first_index(run: Run) -> int:
    return first_sample(run.from_seconds, run.sample_rate_hz)[0]
