"""Reading and saving checkpoints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import compress
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import defer

from endoparse.video.samples.from_recording import first_sample
from endoparse_api.v1.internal_pb2 import Position, Tracks
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, Run
from endoparse_runtime.messaging.bus import run_key
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_temporal.tables import BatchRow, CheckpointRow, RunRow, TombstoneRow, TracksRow

_UPDATE = sa.update(CheckpointRow).filter_by(
    procedure_id=sa.bindparam("id"), run_number=sa.bindparam("number")
)
_WITHOUT_MEMORY = sa.select(CheckpointRow).options(defer(CheckpointRow.memory, raiseload=True))
_VERSIONS = sa.select(CheckpointRow.procedure_id, CheckpointRow.run_number, CheckpointRow.version)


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
            rows = fetch_all(connection, _WITHOUT_MEMORY.where(_where_procedures(runs)))
            found = {(row.procedure_id, row.run_number): row for row in rows}
            return [
                _loaded(connection, run, found.get(run_key(run)), known_version)
                for run, known_version in zip(runs, known_versions, strict=True)
            ]

    def save(self, changes: Sequence[Change]) -> list[bool]:
        """Whether each was saved."""
        if not changes:
            return []
        with self._database.writing(*(each.run.procedure_id for each in changes)) as connection:
            are_saved = _replace(connection, changes)
            rows = []
            for run, before, _, batches, _ in compress(changes, are_saved):
                if before.hole_until_index is not None:
                    connection.execute(sa.delete(BatchRow).where(_from(run, before.next_index)))
                rows += [
                    _key(run) | {"from_index": index, "batch": batch.SerializeToString()}
                    for index, batch in batches.items()
                ]
            if rows:
                connection.execute(sa.insert(BatchRow), rows)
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
            connection.execute(sa.delete(BatchRow).where(_of(BatchRow, run)))
            if tracks:
                row = _key(run) | {"tracks": tracks.SerializeToString()}
                connection.execute(sa.insert(TracksRow), row)
        return True

    def position(self, run: Run) -> Position:
        query = sa.select(
            CheckpointRow.next_index, CheckpointRow.resume_state, CheckpointRow.hole_until_index
        )
        with self._database.reading() as connection:
            row = connection.execute(query.where(_of(CheckpointRow, run))).one_or_none()
        index, state, hole_index = row or (_first_index(run), b"", None)
        return Position(next_index=index, resume_state=state, hole_until_index=hole_index)

    def tracks(self, procedure_id: str, run_number: int) -> Tracks | None:
        run = Run(procedure_id=procedure_id, number=run_number)
        with self._database.reading() as connection:
            stored = connection.scalar(sa.select(TracksRow.tracks).where(_of(TracksRow, run)))
        return None if stored is None else Tracks.FromString(stored)

    def erase(self, procedure_id: str) -> None:
        with self._database.erasing(procedure_id) as connection:
            TombstoneRow.erase_procedure(connection, procedure_id)


def _loaded(
    connection: sa.Connection, run: Run, row: CheckpointRow | None, known_version: int
) -> Loaded | None:
    if row is None:
        is_gone = TombstoneRow.exists(connection, run.procedure_id)
        return None if is_gone else Loaded(Checkpoint(_first_index(run)), [], StoredMemory(b"", []))
    checkpoint = Checkpoint(**{each.name: getattr(row, each.name) for each in fields(Checkpoint)})
    if checkpoint.version == known_version:
        has_hole = checkpoint.hole_until_index is not None
        beyond = _batches(connection, run, checkpoint.next_index) if has_hole else []
        return Loaded(checkpoint, [batch for _, batch in beyond], None)
    memory = sa.select(CheckpointRow.memory).where(_of(CheckpointRow, run))
    content = connection.execute(memory).scalar_one()
    batches = _batches(connection, run, checkpoint.next_index - checkpoint.memory_lag_samples)
    read = [(index, batch) for index, batch in batches if index < checkpoint.next_index]
    waiting = [batch for _, batch in batches[len(read) :]]
    return Loaded(checkpoint, waiting, StoredMemory(content, read))


def _batches(
    connection: sa.Connection, run: Run, from_index: int
) -> list[tuple[int, EmbeddingBatch]]:
    query = sa.select(BatchRow.from_index, BatchRow.batch).order_by(BatchRow.from_index)
    rows = connection.execute(query.where(_from(run, from_index)))
    return [(index, EmbeddingBatch.FromString(batch)) for index, batch in rows]


def _replace(connection: sa.Connection, changes: Sequence[Change]) -> list[bool]:
    """What stops a consumer that has lost its partition from overwriting its successor's work."""
    updates, memories, are_saved = [], [], []
    rows = connection.execute(_VERSIONS.where(_where_procedures([each.run for each in changes])))
    versions = {(procedure_id, number): version for procedure_id, number, version in rows}
    for run, before, after, _, memory in changes:
        version = versions.get(run_key(run), 0)
        is_erased = not version and TombstoneRow.exists(connection, run.procedure_id)
        is_saved = version == before.version and not is_erased
        are_saved.append(is_saved)
        values = vars(after) | {"version": before.version + 1}
        if is_saved and version:
            key = {"id": run.procedure_id, "number": run.number}
            updates.append(key | values)
            memories += [] if memory is None else [key | {"memory": memory}]
        elif is_saved:
            new = _key(run) | values | {"memory": memory or b""}
            connection.execute(sa.insert(CheckpointRow), new)
    for each in filter(None, (updates, memories)):
        connection.execute(_UPDATE, each)
    return are_saved


def _from(run: Run, index: int) -> sa.ColumnElement[bool]:
    return _of(BatchRow, run) & (BatchRow.from_index >= index)


def _of(table: type[RunRow], run: Run) -> sa.ColumnElement[bool]:
    return (table.procedure_id == run.procedure_id) & (table.run_number == run.number)


def _where_procedures(runs: Sequence[Run]) -> sa.ColumnElement[bool]:
    return CheckpointRow.procedure_id.in_([run.procedure_id for run in runs])


def _key(run: Run) -> dict[str, object]:
    return {"procedure_id": run.procedure_id, "run_number": run.number}


def _first_index(run: Run) -> int:
    return first_sample(run.from_seconds, run.sample_rate_hz)[0]
