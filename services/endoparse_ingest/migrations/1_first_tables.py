"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "ingest_chunks",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("offset_bytes", sa.BigInteger(), nullable=False),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "part", "offset_bytes"),
    )
    op.create_table(
        "ingest_jobs",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("claim", sa.LargeBinary(), nullable=False),
        sa.Column("lane", sa.String(length=8), nullable=False),
        sa.Column("created_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("due_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("holder", sa.String(length=32), nullable=True),
        sa.Column("watch", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_index("ingest_jobs_in_order", "ingest_jobs", ["lane", "created_epoch_seconds"])
    op.create_table(
        "ingest_parts",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("writer", sa.String(length=32), nullable=False),
        sa.Column("stored_bytes", sa.BigInteger(), nullable=False),
        sa.Column("is_complete", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "number"),
    )
    op.create_table(
        "ingest_recordings",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("heard_epoch_seconds", sa.Double(), nullable=True),
        sa.Column("part_count", sa.Integer(), nullable=True),
        sa.Column("run", sa.LargeBinary(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("origin_seconds", sa.Double(), nullable=True),
        sa.Column("last_frame_seconds", sa.Double(), nullable=True),
        sa.Column("resume_state", sa.LargeBinary(), nullable=True),
        sa.Column("gap_until_seconds", sa.Double(), nullable=True),
        sa.Column("held_until_epoch_seconds", sa.Double(), nullable=True),
        sa.Column("busy_source", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("procedure_id"),
        sa.UniqueConstraint("busy_source"),
    )
    op.create_index(("ix_ingest_recordings_state"), "ingest_recordings", ["state"])
    op.create_table(
        "ingest_tombstones",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_table(
        "ingest_videos",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("digest", sa.String(length=32), nullable=False),
        sa.Column("held_until_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("maker", sa.String(length=32), nullable=True),
        sa.Column("size_bytes", sa.BigInteger(), nullable=True),
        sa.Column("failure", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("procedure_id", "digest"),
    )
