"""Give every leased table the same two lease columns, and give two columns plainer names."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_HELD_UNTIL = "held_until_epoch_seconds"


def upgrade() -> None:
    op.alter_column("ingest_jobs", "watch", new_column_name="progress")
    op.alter_column("ingest_videos", "maker", new_column_name="folder")
    # A job that a worker holds during this migration is not due until that worker's lease ends.
    held_until = sa.Column(_HELD_UNTIL, sa.Double, nullable=False, server_default="0")
    op.add_column("ingest_jobs", held_until)
    for name in ("ingest_recordings", "ingest_videos"):
        op.add_column(name, sa.Column("holder", sa.String(32)))
        op.execute(f"UPDATE {name} SET {_HELD_UNTIL} = 0 WHERE {_HELD_UNTIL} IS NULL")
        with op.batch_alter_table(name) as table:
            table.alter_column(_HELD_UNTIL, nullable=False, server_default="0")
