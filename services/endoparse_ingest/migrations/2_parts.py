"""What is known of each part beyond its bytes, and which video stream is the endoscope's."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("ingest_parts", sa.Column("counter", sa.Integer()))
    op.add_column("ingest_parts", sa.Column("size_bytes", sa.BigInteger()))
    op.add_column("ingest_parts", sa.Column("head_sha256", sa.String(length=64)))
    op.add_column("ingest_parts", sa.Column("excerpt", sa.JSON()))
    op.add_column("ingest_recordings", sa.Column("stream_ranks", sa.JSON()))
