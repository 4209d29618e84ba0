"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "temporal_batches",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("from_index", sa.Integer(), nullable=False),
        sa.Column("batch", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "run_number", "from_index"),
    )
    op.create_table(
        "temporal_checkpoints",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("next_index", sa.Integer(), nullable=False),
        sa.Column("hole_until_index", sa.Integer(), nullable=True),
        sa.Column("resume_state", sa.LargeBinary(), nullable=False),
        sa.Column("memory", sa.LargeBinary(), nullable=False),
        sa.Column("live_state", sa.LargeBinary(), nullable=False),
        sa.Column("end_message", sa.LargeBinary(), nullable=True),
        sa.Column("outcome", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("procedure_id", "run_number"),
    )
    op.create_table(
        "temporal_tombstones",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_table(
        "temporal_tracks",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("tracks", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "run_number"),
    )
