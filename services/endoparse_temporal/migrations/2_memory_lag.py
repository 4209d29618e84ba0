"""Let the causal network's stored state lag behind the position."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    lag = sa.Column("memory_lag_samples", sa.Integer, nullable=False, server_default="0")
    op.add_column("temporal_checkpoints", lag)
