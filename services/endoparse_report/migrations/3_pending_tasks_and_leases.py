"""Name the table of pending tasks for what it holds, and record who holds a destination's lease."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    old, new = "report_chores", "report_pending_tasks"
    op.drop_index(f"ix_{old}_due_epoch_seconds", old)
    op.rename_table(old, new)
    op.create_index(f"ix_{new}_due_epoch_seconds", new, ["due_epoch_seconds"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"ALTER INDEX {old}_pkey RENAME TO {new}_pkey")
        op.execute(f"ALTER SEQUENCE {old}_id_seq RENAME TO {new}_id_seq")
    with op.batch_alter_table("report_senders") as table:
        table.add_column(sa.Column("holder", sa.String(32)))
        table.alter_column("held_until_epoch_seconds", server_default="0")
