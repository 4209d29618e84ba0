"""Loads and saves the checkpoints of runs, and their results."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import compress
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import defer

from endoparse.video.samples.from_recording import first_sample
from endoparse_api.v1.internal_pb2 import Position, Tracks
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, End, Run
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.messaging.bus import run_key
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_temporal.feature_store import (
    NewFeatures,
    find_features,
    read_features,
    write_features,
)
from endoparse_temporal.tables import (
    BatchRow,
    CheckpointRow,
    ExpiryRow,
    FeatureChunkRow,
    FeaturesRow,
    RunRow,
    TombstoneRow,
    TracksRow,
)

_BATCHES_AT_ONCE = 256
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
    """A save is refused if the run was closed, or saved by another consumer, since it was loaded.

    A run is closed once its procedure has been erased or its recording has expired. A backfill is
    also closed by any later run.

    Runs are loaded and saved in groups, because a transaction costs more than processing a live
    sample does.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, runs: Sequence[Run], cached_versions: Sequence[int]) -> list[LoadedRun | None]:
        """Load each run. The result is None for a run that has been closed."""
        with self._database.reading() as connection:
            rows = fetch_all(connection, _WITHOUT_MEMORY.where(_where_procedures(runs)))
            found = {(row.procedure_id, row.run_number): row for row in rows}
            return [
                None
                if _is_closed(connection, run, found)
                else _load_run(connection, run, found.get(run_key(run)), cached_version)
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

    @contextmanager
    def batches(self, run: Run) -> Iterator[Iterator[tuple[int, EmbeddingBatch]]]:
        """Read a few batches at a time. PostgreSQL's whole answer would be twice their size."""
        query = _select_batches(run, 0).execution_options(yield_per=_BATCHES_AT_ONCE)
        with self._database.reading() as connection, connection.execute(query) as rows:
            yield ((index, EmbeddingBatch.FromString(batch)) for index, batch in rows)

    def conclude(
        self,
        run: Run,
        before: Checkpoint,
        outcome: bytes,
        tracks: Tracks | None = None,
        features: NewFeatures | None = None,
    ) -> bool:
        """Save the outcome and the results, and delete the run's batches and network state."""
        after = Checkpoint(before.next_index, resume_state=before.resume_state, outcome=outcome)
        with self._database.writing(run.procedure_id) as connection:
            if not all(_write_checkpoints(connection, [Change(run, before, after, {}, b"")])):
                return False
            _delete_unfinished(connection, run)
            if features:
                write_features(connection, run, features)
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
            reusable = _find_reusable(connection, run)
        index, state, hole_index = row or (_first_index(run), b"", None)
        if reusable:
            end = End.FromString(reusable.end_message)
            return Position(next_index=index, resume_state=state, stored_end=end)
        return Position(next_index=index, resume_state=state, hole_until_index=hole_index)

    def tracks(self, procedure_id: str, run_number: int) -> Tracks | None:
        run = Run(procedure_id=procedure_id, number=run_number)
        with self._database.reading() as connection:
            stored = connection.scalar(
                sa.select(TracksRow.tracks).where(_where_run(TracksRow, run))
            )
        return None if stored is None else Tracks.FromString(stored)

    def features(
        self,
        procedure_id: str,
        encoder_sha256: str | None,
        sample_rate_hz: float,
        recording_id: str = "",
    ) -> bytes | None:
        """If no encoder is given, return the features that were stored most recently."""
        with self._database.reading() as connection:
            row = find_features(
                connection,
                procedure_id,
                recording_id or procedure_id,
                encoder_sha256,
                sample_rate_hz,
            )
            return read_features(connection, row) if row else None

    def expire(self, procedure_id: str) -> None:
        """Delete everything that the encoder made, except the tracks that the report needs."""
        with self._database.erasing(procedure_id) as connection:
            for table in (CheckpointRow, BatchRow, FeaturesRow, FeatureChunkRow):
                connection.execute(sa.delete(table).filter_by(procedure_id=procedure_id))
            if not _is_removed(connection, procedure_id):
                connection.execute(sa.insert(ExpiryRow), {"procedure_id": procedure_id})

    def erase(self, procedure_id: str) -> None:
        with self._database.erasing(procedure_id) as connection:
            TombstoneRow.erase_procedure(connection, procedure_id)


def _delete_unfinished(connection: sa.Connection, run: Run) -> None:
    """Delete a concluded run's batches, and what is left of any backfill that it has replaced."""
    batches = sa.delete(BatchRow).filter_by(procedure_id=run.procedure_id)
    connection.execute(batches.where(BatchRow.run_number <= run.number))
    checkpoints = sa.delete(CheckpointRow).filter_by(procedure_id=run.procedure_id, outcome=None)
    connection.execute(checkpoints.where(CheckpointRow.run_number < run.number))


def _is_closed(connection: sa.Connection, run: Run, saved: Collection[tuple[str, int]]) -> bool:
    """`saved` holds the key of each of the procedure's checkpoints, and may hold others."""
    if run.is_backfill and any(each == run.procedure_id and n > run.number for each, n in saved):
        return True
    return run_key(run) not in saved and _is_removed(connection, run.procedure_id)


def _is_removed(connection: sa.Connection, procedure_id: str) -> bool:
    expiry = sa.select(ExpiryRow.procedure_id).filter_by(procedure_id=procedure_id)
    return TombstoneRow.exists(connection, procedure_id) or bool(connection.scalar(expiry))


def _find_reusable(connection: sa.Connection, run: Run) -> FeaturesRow | None:
    if sha256 := run.reusable_encoder_sha256:
        return find_features(
            connection, run.procedure_id, run_recording_id(run), sha256, run.sample_rate_hz
        )
    return None


def _load_run(
    connection: sa.Connection, run: Run, row: CheckpointRow | None, cached_version: int
) -> LoadedRun:
    if row is None:
        return LoadedRun(Checkpoint(_first_index(run)), [], StoredMemory(b"", []))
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
    rows = connection.execute(_select_batches(run, from_index))
    return [(index, EmbeddingBatch.FromString(batch)) for index, batch in rows]


def _select_batches(run: Run, from_index: int) -> sa.Select[int, bytes]:
    query = sa.select(BatchRow.from_index, BatchRow.batch).order_by(BatchRow.from_index)
    return query.where(_where_batches_from(run, from_index))


def _write_checkpoints(connection: sa.Connection, changes: Sequence[Change]) -> list[bool]:
    """Write each checkpoint whose stored version is still the one that was loaded.

    This stops a consumer that has lost its partition from overwriting its successor's work.
    """
    updates, memories, are_saved = [], [], []
    rows = connection.execute(_VERSIONS.where(_where_procedures([each.run for each in changes])))
    versions = {(procedure_id, number): version for procedure_id, number, version in rows}
    for run, before, after, _, memory in changes:
        version = versions.get(run_key(run), 0)
        is_saved = version == before.version and not _is_closed(connection, run, versions)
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
