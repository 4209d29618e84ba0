"""Record signers, exclusions, problems and conflicts, and let a search ignore case and accents."""

import json

import sqlalchemy as sa
from alembic import op

from endoparse_report.procedures.search_text import folded_columns

revision = "2"
down_revision = "1"

_BATCH_ROWS = 500


def upgrade() -> None:
    _upgrade_procedures()
    _upgrade_revisions()
    _upgrade_deliveries()
    # Each part of a split has held a copy of the whole recording, with the other exams in it.
    op.execute(
        "INSERT INTO report_chores (procedure_id, kind, due_epoch_seconds)"
        " SELECT id, 'trim', 0 FROM report_procedures WHERE split_from IS NOT NULL"
    )


def _upgrade_procedures() -> None:
    table = "report_procedures"
    op.drop_index("report_procedures_by_name", table)
    op.alter_column(table, "folded_family_name", new_column_name="folded_name")
    for column in (
        sa.Column("folded_order_id", sa.Text),
        sa.Column("folded_patient_id", sa.Text),
        sa.Column("revised_context_number", sa.Integer, nullable=False, server_default="0"),
        sa.Column("reissue_number", sa.Integer, nullable=False, server_default="0"),
        sa.Column("conflicts_with", sa.String(36)),
        sa.Column("header_digests", sa.JSON),
        sa.Column("exclusion", sa.JSON),
        sa.Column("is_live", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("progressed_epoch_seconds", sa.Double),
        sa.Column("problem", sa.String(32)),
    ):
        op.add_column(table, column)
    # An etag that a caller already holds stays valid until the context next changes.
    op.execute("UPDATE report_procedures SET revised_context_number = context_number")
    _fill_procedures()
    for name in ("folded_order_id", "folded_patient_id", "split_from"):
        op.create_index(f"ix_{table}_{name}", table, [name])
    op.create_index(
        "report_procedures_by_name",
        table,
        ["folded_name"],
        postgresql_ops={"folded_name": "text_pattern_ops"},
    )


def _fill_procedures() -> None:
    # A report with a problem was stored with no hash of its recording, so only those are read.
    batch = sa.text(
        "SELECT p.sequence, p.fields, r.report FROM report_procedures p"
        " LEFT JOIN report_revisions r ON r.procedure_id = p.id AND r.number = p.report_revision"
        " AND p.recording_sha256 IS NULL"
        " WHERE p.sequence > :after ORDER BY p.sequence LIMIT :size"
    ).columns(fields=sa.JSON)
    fill = sa.text(
        "UPDATE report_procedures SET problem = :problem, folded_name = :folded_name,"
        " folded_patient_id = :folded_patient_id, folded_order_id = :folded_order_id"
        " WHERE sequence = :sequence"
    )
    connection, after = op.get_bind(), 0
    while rows := connection.execute(batch, {"after": after, "size": _BATCH_ROWS}).all():
        values = [
            {"sequence": row.sequence, "problem": row.report and json.loads(row.report)["problem"]}
            | folded_columns(row.fields)
            for row in rows
        ]
        connection.execute(fill, values)
        after = rows[-1].sequence


def _upgrade_revisions() -> None:
    for column in (
        sa.Column("signed_by", sa.Text),
        sa.Column("signed_fields", sa.JSON),
        sa.Column("is_discarded", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("request_key", sa.String(64)),
    ):
        op.add_column("report_revisions", column)
    op.execute(
        "UPDATE report_revisions SET signed_by = author, signed_fields ="
        " (SELECT fields FROM report_procedures WHERE id = report_revisions.procedure_id)"
        " WHERE origin = 'signature'"
    )


def _upgrade_deliveries() -> None:
    # SQLite's constraint has no name, so it is given the one that PostgreSQL chose.
    with op.batch_alter_table(
        "report_deliveries",
        naming_convention={"fk": "%(table_name)s_%(column_0_name)s_fkey"},
        table_kwargs={"sqlite_autoincrement": True},
    ) as table:
        table.drop_constraint("report_deliveries_procedure_id_fkey", type_="foreignkey")
        table.add_column(sa.Column("why_withdrawn", sa.String(16)))
    # A retry sends the text that earlier withdrawals had, whatever their cause.
    op.execute("UPDATE report_deliveries SET why_withdrawn = 'wrong_patient' WHERE is_withdrawal")
