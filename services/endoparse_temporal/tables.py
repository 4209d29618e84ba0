"""The temporal service's tables."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_runtime.persistence.rows import BaseRow, ProcedureId
from endoparse_runtime.persistence.tombstones import BaseTombstoneRow

metadata = sa.MetaData()


class _Row(BaseRow):
    __abstract__ = True
    metadata = metadata


class RunRow(_Row):
    """The key of every table that holds something of one run."""

    __abstract__ = True

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True, sort_order=-1)
    run_number: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class CheckpointRow(RunRow):
    """How far a run has been processed, and the state that is needed to continue it."""

    __tablename__ = "temporal_checkpoints"

    # Increases with each save. A save is refused unless it names the version that it read.
    version: Mapped[int]
    # The first sample that has not been processed.
    next_index: Mapped[int]
    # If later samples have arrived, the end of the missing range that starts at `next_index`.
    hole_until_index: Mapped[int | None]
    # The SamplerState that ingest needs to resume at `next_index`.
    resume_state: Mapped[bytes]
    # The causal network's state, as it was `memory_lag_samples` before `next_index`.
    memory: Mapped[bytes]
    memory_lag_samples: Mapped[int] = mapped_column(server_default="0")
    # A LiveState as JSON.
    live_state: Mapped[bytes]
    # The run's End message, once it has arrived.
    end_message: Mapped[bytes | None]
    # The run's last FindingsMessage, once the run has ended or failed.
    outcome: Mapped[bytes | None]


class BatchRow(RunRow):
    """An EmbeddingBatch, kept until the final pass."""

    __tablename__ = "temporal_batches"

    # The first sample to use. Any before it are repeats from the previous batch.
    from_index: Mapped[int] = mapped_column(primary_key=True)
    batch: Mapped[bytes]


class TracksRow(RunRow):
    """The result of a run's final pass."""

    __tablename__ = "temporal_tracks"

    tracks: Mapped[bytes]


class FeaturesRow(RunRow):
    """Describes the `EncodedRecording` that a run stored. A procedure has one for each encoder."""

    __tablename__ = "temporal_features"

    encoder_sha256: Mapped[str] = mapped_column(sa.String(64))
    sample_rate_hz: Mapped[float] = mapped_column(sa.Double)
    # The run's End message, which also ends any later run that uses these features.
    end_message: Mapped[bytes]


class FeatureChunkRow(RunRow):
    """Part of an `EncodedRecording`'s bytes. The whole can be too large for one value."""

    __tablename__ = "temporal_feature_chunks"

    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class ExpiryRow(_Row):
    """A procedure whose recording has expired. A late message must not bring its features back."""

    __tablename__ = "temporal_expiries"

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)


class TombstoneRow(_Row, BaseTombstoneRow):
    __tablename__ = "temporal_tombstones"
