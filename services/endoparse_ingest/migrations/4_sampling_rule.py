"""Record each recording's sampling rule. Those that are already stored keep the earlier rule."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("ingest_recordings", sa.Column("max_shift_seconds", sa.Double))
