"""Keep the encoder's output after the final pass, until the recording expires."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "temporal_features",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("encoder_sha256", sa.String(length=64), nullable=False),
        sa.Column("sample_rate_hz", sa.Double(), nullable=False),
        sa.Column("end_message", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "run_number"),
    )
    op.create_table(
        "temporal_feature_chunks",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id", "run_number", "number"),
    )
    op.create_table(
        "temporal_expiries",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
