"""Add the tables and columns for findings, bundles, orders, clips, accounts and the roster."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "report_accounts",
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("person", sa.JSON(none_as_null=True)),
        sa.Column("endoscopist_id", sa.String(length=36)),
        sa.PrimaryKeyConstraint("actor"),
    )
    op.create_table(
        "report_bundles",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("installed_by", sa.Text(), nullable=False),
        sa.Column("installed_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("removed_epoch_seconds", sa.Double()),
        sa.PrimaryKeyConstraint("model"),
    )
    op.create_table(
        "report_defaults",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("sequence"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "report_endoscopists",
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("merged_into", sa.String(length=36)),
        sa.Column("name", sa.Text()),
        sa.Column("staff_id", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "report_messages",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("received_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index(
        "ix_report_messages_received_epoch_seconds", "report_messages", ["received_epoch_seconds"]
    )
    op.create_table(
        "report_orders",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("procedure", sa.String(length=16)),
        sa.Column("folded_order_id", sa.Text()),
        sa.Column("folded_accession_number", sa.Text()),
        sa.Column("folded_patient_id", sa.Text()),
        sa.Column("folded_name", sa.Text()),
        sa.Column("folded_room", sa.Text()),
        sa.Column("due_epoch_seconds", sa.Double(), nullable=False),
        sa.Column("is_cancelled", sa.Boolean(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("sent_epoch_seconds", sa.Double()),
        sa.Column("updated_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("sequence"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_report_orders_due_epoch_seconds", "report_orders", ["due_epoch_seconds"])
    op.create_index(
        "ix_report_orders_folded_accession_number", "report_orders", ["folded_accession_number"]
    )
    op.create_index("ix_report_orders_folded_order_id", "report_orders", ["folded_order_id"])
    op.create_index("ix_report_orders_folded_patient_id", "report_orders", ["folded_patient_id"])
    op.create_table(
        "report_patients",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("authority", sa.Text(), nullable=False),
        sa.Column("patient", sa.JSON(), nullable=False),
        sa.Column("folded_patient_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("sent_epoch_seconds", sa.Double()),
        sa.Column("updated_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", "authority"),
    )
    op.create_index(
        "ix_report_patients_folded_patient_id", "report_patients", ["folded_patient_id"]
    )
    op.create_table(
        "report_stills",
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("series_sha256", sa.String(length=64), nullable=False),
        sa.Column("patient_sha256", sa.String(length=64)),
        sa.Column("clock_seconds", sa.Double()),
        sa.Column("grid", sa.LargeBinary(), nullable=False),
        sa.Column("received_epoch_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_report_stills_received_epoch_seconds", "report_stills", ["received_epoch_seconds"]
    )
    op.create_index("ix_report_stills_series_sha256", "report_stills", ["series_sha256"])
    op.create_table(
        "report_addenda",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("addendum", sa.Text(), nullable=False),
        sa.Column("patient", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id", "number"),
    )
    op.create_table(
        "report_backfills",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("run", sa.LargeBinary(), nullable=False),
        sa.Column("has_ended", sa.Boolean(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_table(
        "report_bundle_chunks",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["report_bundles.model"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model", "number"),
    )
    op.create_table(
        "report_cecum_reviews",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("signed_model", sa.Text(), nullable=False),
        sa.Column("has_answer", sa.Boolean(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("outcome", sa.String(length=16)),
        sa.Column("move_seconds", sa.Double()),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_table(
        "report_clip_pairs",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("other_id", sa.String(length=36), nullable=False),
        sa.Column("reason", sa.String(length=16), nullable=False),
        sa.Column("is_kept_apart", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["other_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id", "other_id"),
    )
    op.create_index("ix_report_clip_pairs_other_id", "report_clip_pairs", ["other_id"])
    op.create_table(
        "report_clips",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("source", sa.String(length=16), nullable=False),
        sa.Column("series_sha256", sa.String(length=64), nullable=False),
        sa.Column("patient_sha256", sa.String(length=64)),
        sa.Column("number", sa.Integer()),
        sa.Column("clock_seconds", sa.Double()),
        sa.Column("replaces", sa.JSON(), nullable=False),
        sa.Column("due_epoch_seconds", sa.Double()),
        sa.Column("still_ids", sa.JSON(none_as_null=True)),
        sa.Column("declined_still_ids", sa.JSON(none_as_null=True)),
        sa.Column("waiting_stills", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_index("ix_report_clips_due_epoch_seconds", "report_clips", ["due_epoch_seconds"])
    op.create_index("ix_report_clips_series_sha256", "report_clips", ["series_sha256"])
    op.create_table(
        "report_early_statements",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("statements", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("refusal", sa.Text()),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id"),
    )
    op.create_table(
        "report_external_findings",
        sa.Column("procedure_id", sa.String(length=36), nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("at_seconds", sa.Double(), nullable=False),
        sa.Column("detection", sa.Text(), nullable=False),
        sa.Column("dismissed_by", sa.Text()),
        sa.ForeignKeyConstraint(["procedure_id"], ["report_procedures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("procedure_id", "id"),
    )
    op.add_column("report_audit", sa.Column("source", sa.Text()))
    op.add_column(
        "report_deliveries",
        sa.Column("addendum_number", sa.Integer(), server_default="0", nullable=False),
    )
    op.add_column("report_deliveries", sa.Column("object_changes", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("folded_accession_number", sa.Text()))
    op.add_column("report_procedures", sa.Column("endoscopist_spelling_id", sa.String(length=36)))
    op.add_column("report_procedures", sa.Column("met_order", sa.String(length=36)))
    op.add_column("report_procedures", sa.Column("order_link", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("replaced_by", sa.String(length=36)))
    op.add_column("report_procedures", sa.Column("patient_history", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("copied_recordings", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("clips", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("joined_recordings", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("joined_into", sa.String(length=36)))
    op.add_column(
        "report_procedures",
        sa.Column("is_held", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("report_procedures", sa.Column("cecum_presses", sa.JSON(none_as_null=True)))
    op.add_column("report_procedures", sa.Column("video_name_digest", sa.Text()))
    op.add_column("report_procedures", sa.Column("list_state", sa.JSON(none_as_null=True)))
    op.drop_index("report_procedures_by_endoscopist", table_name="report_procedures")
    op.create_index(
        "report_procedures_by_endoscopist",
        "report_procedures",
        ["endoscopist_spelling_id", "sequence"],
    )
    op.create_index(
        "ix_report_procedures_folded_accession_number",
        "report_procedures",
        ["folded_accession_number"],
    )
    op.create_index("ix_report_procedures_joined_into", "report_procedures", ["joined_into"])
    op.create_index("ix_report_procedures_met_order", "report_procedures", ["met_order"])
    op.create_index("ix_report_procedures_replaced_by", "report_procedures", ["replaced_by"])
    op.create_index(
        "ix_report_procedures_video_name_digest", "report_procedures", ["video_name_digest"]
    )
    op.add_column("report_revisions", sa.Column("signer", sa.JSON(none_as_null=True)))
