"""Loads and saves the checkpoints of runs."""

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
    """The columns of a `CheckpointRow` without its large `memory`. Version 0 is not yet saved."""

    next_index: int
    version: int = 0
    hole_until_index: int | None = None
    resume_state: bytes = b""
    memory_lag_samples: int = 0
    live_state: bytes = b""
    end_message: bytes | None = None
    outcome: bytes | None = None


class StoredMemory(NamedTuple):
    """The causal network's last stored state, and the batches that bring it up to date."""

    # Empty before the first sample.
    content: bytes
    # The batches processed since `content` was stored, each with the first index to use.
    batches: list[tuple[int, EmbeddingBatch]]


class LoadedRun(NamedTuple):
    checkpoint: Checkpoint
    # The batches that are waiting behind missing samples.
    waiting: list[EmbeddingBatch]
    # None if the caller has cached the memory of this version.
    memory: StoredMemory | None


class Change(NamedTuple):
    run: Run
    before: Checkpoint
    after: Checkpoint
    # Keyed by the first index to use. These replace all the batches that were waiting.
    batches: Mapping[int, EmbeddingBatch]
    # None leaves the stored memory unchanged.
    memory: bytes | None = None


class CheckpointStore:
    """A save is refused if the run was erased, or saved by another consumer, since it was loaded.

    Runs are loaded and saved in groups, because a transaction costs more than processing a live
    sample does.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, runs: Sequence[Run], cached_versions: Sequence[int]) -> list[LoadedRun | None]:
        """Load each run. The result is None for a run that has been erased."""
        with self._database.reading() as connection:
            rows = fetch_all(connection, _WITHOUT_MEMORY.where(_where_procedures(runs)))
            found = {(row.procedure_id, row.run_number): row for row in rows}
            return [
                _load_run(connection, run, found.get(run_key(run)), cached_version)
                for run, cached_version in zip(runs, cached_versions, strict=True)
            ]

    def save(self, changes: Sequence[Change]) -> list[bool]:
        """Return whether each change was saved."""
        if not changes:
            return []
        with self._database.writing(*(each.run.procedure_id for each in changes)) as connection:
            are_saved = _write_checkpoints(connection, changes)
            rows = []
            for run, before, _, batches, _ in compress(changes, are_saved):
                if before.hole_until_index is not None:
                    connection.execute(
                        sa.delete(BatchRow).where(_where_batches_from(run, before.next_index))
                    )
                rows += [
                    _key(run) | {"from_index": index, "batch": batch.SerializeToString()}
                    for index, batch in batches.items()
                ]
            if rows:
                connection.execute(sa.insert(BatchRow), rows)
        return are_saved

    def batches(self, run: Run) -> list[tuple[int, EmbeddingBatch]]:
        with self._database.reading() as connection:
            return _fetch_batches(connection, run, 0)

    def conclude(self, run: Run, before: Checkpoint, outcome: bytes, tracks: Tracks | None) -> bool:
        """Save the outcome and the tracks, and delete the run's batches and network state."""
        after = Checkpoint(before.next_index, resume_state=before.resume_state, outcome=outcome)
        with self._database.writing(run.procedure_id) as connection:
            if not all(_write_checkpoints(connection, [Change(run, before, after, {}, b"")])):
                return False
            connection.execute(sa.delete(BatchRow).where(_where_run(BatchRow, run)))
            if tracks:
                row = _key(run) | {"tracks": tracks.SerializeToString()}
                connection.execute(sa.insert(TracksRow), row)
        return True

    def position(self, run: Run) -> Position:
        query = sa.select(
            CheckpointRow.next_index, CheckpointRow.resume_state, CheckpointRow.hole_until_index
        )
        with self._database.reading() as connection:
            row = connection.execute(query.where(_where_run(CheckpointRow, run))).one_or_none()
        index, state, hole_index = row or (_first_index(run), b"", None)
        return Position(next_index=index, resume_state=state, hole_until_index=hole_index)

    def tracks(self, procedure_id: str, run_number: int) -> Tracks | None:
        run = Run(procedure_id=procedure_id, number=run_number)
        with self._database.reading() as connection:
            stored = connection.scalar(
                sa.select(TracksRow.tracks).where(_where_run(TracksRow, run))
            )
        return None if stored is None else Tracks.FromString(stored)

    def erase(self, procedure_id: str) -> None:
        with self._database.erasing(procedure_id) as connection:
            TombstoneRow.erase_procedure(connection, procedure_id)


def _load_run(
    connection: sa.Connection, run: Run, row: CheckpointRow | None, cached_version: int
) -> LoadedRun | None:
    if row is None:
        is_erased = TombstoneRow.exists(connection, run.procedure_id)
        return (
            None
            if is_erased
            else LoadedRun(Checkpoint(_first_index(run)), [], StoredMemory(b"", []))
        )
    checkpoint = Checkpoint(**{each.name: getattr(row, each.name) for each in fields(Checkpoint)})
    if checkpoint.version == cached_version:
        has_hole = checkpoint.hole_until_index is not None
        beyond = _fetch_batches(connection, run, checkpoint.next_index) if has_hole else []
        return LoadedRun(checkpoint, [batch for _, batch in beyond], None)
    memory = sa.select(CheckpointRow.memory).where(_where_run(CheckpointRow, run))
    content = connection.execute(memory).scalar_one()
    batches = _fetch_batches(connection, run, checkpoint.next_index - checkpoint.memory_lag_samples)
    processed = [(index, batch) for index, batch in batches if index < checkpoint.next_index]
    waiting = [batch for _, batch in batches[len(processed) :]]
    return LoadedRun(checkpoint, waiting, StoredMemory(content, processed))


def _fetch_batches(
    connection: sa.Connection, run: Run, from_index: int
) -> list[tuple[int, EmbeddingBatch]]:
    query = sa.select(BatchRow.from_index, BatchRow.batch).order_by(BatchRow.from_index)
    rows = connection.execute(query.where(_where_batches_from(run, from_index)))
    return [(index, EmbeddingBatch.FromString(batch)) for index, batch in rows]


def _write_checkpoints(connection: sa.Connection, changes: Sequence[Change]) -> list[bool]:
    """Write each checkpoint whose stored version is still the one that was loaded.

    This stops a consumer that has lost its partition from overwriting its successor's work.
    """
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


def _where_batches_from(run: Run, index: int) -> sa.ColumnElement[bool]:
    return _where_run(BatchRow, run) & (BatchRow.from_index >= index)


def _where_run(table: type[RunRow], run: Run) -> sa.ColumnElement[bool]:
    return (table.procedure_id == run.procedure_id) & (table.run_number == run.number)


def _where_procedures(runs: Sequence[Run]) -> sa.ColumnElement[bool]:
    return CheckpointRow.procedure_id.in_([run.procedure_id for run in runs])


def _key(run: Run) -> dict[str, object]:
    return {"procedure_id": run.procedure_id, "run_number": run.number}


def _first_index(run: Run) -> int:
    return first_sample(run.from_seconds, run.sample_rate_hz)[0]
