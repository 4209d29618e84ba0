"""What temporal stores."""

import sqlalchemy as sa

from endoparse_runtime.persistence.database import ProcedureId

metadata = sa.MetaData()

checkpoints = sa.Table(
    "temporal_checkpoints",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("run_number", sa.Integer, primary_key=True),
    # One more at each save, which must name the version that it read.
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("next_index", sa.Integer, nullable=False),
    sa.Column("hole_until_index", sa.Integer),
    sa.Column("resume_state", sa.LargeBinary, nullable=False),
    # The causal network's state, as it was this many samples before `next_index`.
    sa.Column("memory", sa.LargeBinary, nullable=False),
    sa.Column("memory_lag_samples", sa.Integer, nullable=False, server_default="0"),
    sa.Column("live_state", sa.LargeBinary, nullable=False),
    sa.Column("end_message", sa.LargeBinary),
    # The run's last FindingsMessage, once it has one.
    sa.Column("outcome", sa.LargeBinary),
)

# Kept until the final pass. A batch that overlaps the one before counts from `from_index` on.
batches = sa.Table(
    "temporal_batches",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("run_number", sa.Integer, primary_key=True),
    sa.Column("from_index", sa.Integer, primary_key=True),
    sa.Column("batch", sa.LargeBinary, nullable=False),
)

tracks = sa.Table(
    "temporal_tracks",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("run_number", sa.Integer, primary_key=True),
    sa.Column("tracks", sa.LargeBinary, nullable=False),
)

tombstones = sa.Table(
    "temporal_tombstones", metadata, sa.Column("procedure_id", ProcedureId, primary_key=True)
)
