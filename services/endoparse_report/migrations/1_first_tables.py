"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "report_audit",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.String(length=32), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("sequence"),
    )
    op.create_index("report_audit_by_actor", "report_audit", ["actor", "sequence"])
    op.create_index("report_audit_by_target", "report_audit", ["target", "sequence"])
    op.create_table(
        "report_chores",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("due_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(("ix_report_chores_due_epoch_seconds"), "report_chores", ["due_epoch_seconds"])
    op.create_table(
        "report_keys",
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("secret_sha256", sa.String(length=64), nullable=True),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("created_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("secret_sha256"),
    )
    op.create_table(
        "report_manifests",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("manifest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("model"),
    )
    op.create_table(
        "report_procedures",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("created_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("request_key", sa.String(length=64), nullable=True),
        sa.Column("request_digest", sa.String(length=64), nullable=True),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("procedure", sa.String(length=16), nullable=False),
        sa.Column("order_id", sa.Text(), nullable=True),
        sa.Column("patient_id", sa.Text(), nullable=True),
        sa.Column("folded_family_name", sa.Text(), nullable=True),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("endoscopist", sa.Text(), nullable=True),
        sa.Column("performed_epoch_seconds", sa.Double(), nullable=True),
        sa.Column("context_number", sa.Integer(), nullable=False),
        sa.Column("match", sa.String(length=16), nullable=False),
        sa.Column("recorded_contexts", sa.JSON(), nullable=False),
        sa.Column("is_split", sa.Boolean(), nullable=False),
        sa.Column("split_from", sa.String(length=36), nullable=True),
        sa.Column("kept_since_epoch_seconds", sa.Double(), nullable=True),
        sa.Column("is_recording_expired", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("run", sa.LargeBinary(), nullable=True),
        sa.Column("run_author", sa.Text(), nullable=True),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("findings", sa.LargeBinary(), nullable=True),
        sa.Column("findings_at_ms", sa.BigInteger(), nullable=True),
        sa.Column("latest_revision", sa.Integer(), nullable=True),
        sa.Column("report_revision", sa.Integer(), nullable=True),
        sa.Column("report_status", sa.String(length=16), nullable=True),
        sa.Column("facts", sa.Text(), nullable=True),
        sa.Column("recording_sha256", sa.String(length=64), nullable=True),
        sa.Column("start_seconds", sa.Double(), nullable=True),
        sa.Column("end_seconds", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("sequence"),
        sa.UniqueConstraint("id"),
        sa.UniqueConstraint("request_key"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        ("ix_report_procedures_kept_since_epoch_seconds"),
        "report_procedures",
        ["kept_since_epoch_seconds"],
    )
    op.create_index(("ix_report_procedures_match"), "report_procedures", ["match"])
    op.create_index(("ix_report_procedures_order_id"), "report_procedures", ["order_id"])
    op.create_index(("ix_report_procedures_patient_id"), "report_procedures", ["patient_id"])
    op.create_index(
        ("ix_report_procedures_performed_epoch_seconds"),
        "report_procedures",
        ["performed_epoch_seconds"],
    )
    op.create_index(
        ("ix_report_procedures_recording_sha256"), "report_procedures", ["recording_sha256"]
    )
    op.create_index(
        "report_procedures_by_endoscopist", "report_procedures", ["endoscopist", "sequence"]
    )
    op.create_index(
        "report_procedures_by_name",
        "report_procedures",
        ["folded_family_name"],
        postgresql_ops={"folded_family_name": "text_pattern_ops"},
    )
    op.create_index("report_procedures_by_state", "report_procedures", ["state", "sequence"])
    op.create_index("report_procedures_by_unit", "report_procedures", ["unit", "sequence"])
    op.create_table(
        "report_senders",
        sa.Column("destination", sa.String(length=64), nullable=False),
        sa.Column("held_until_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("destination"),
    )
    op.create_table(
        "report_tombstones",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("request_key", sa.String(length=64), nullable=True),
        sa.PrimaryKeyConstraint("procedure_id"),
        sa.UniqueConstraint("request_key"),
    )
    op.create_table(
        "report_deliveries",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("destination", sa.String(length=64), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("is_withdrawal", sa.Boolean(), nullable=False),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("context_number", sa.Integer(), nullable=False),
        sa.Column("control_id", sa.String(length=20), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=True),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("may_have_arrived", sa.Boolean(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("created_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("failing_since_epoch_seconds", sa.Double(), nullable=True),
        sa.Column("due_epoch_seconds", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("sequence"),
        sqlite_autoincrement=True,
    )
    op.create_index(("ix_report_deliveries_procedure_id"), "report_deliveries", ["procedure_id"])
    op.create_index(
        "report_deliveries_in_order", "report_deliveries", ["destination", "state", "sequence"]
    )
    op.create_table(
        "report_findings",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("findings", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id", "at_ms"),
    )
    op.create_table(
        "report_revisions",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("origin", sa.String(length=16), nullable=False),
        sa.Column("status", sa.String(length=16), nullable=False),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("created_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id", "number"),
    )
