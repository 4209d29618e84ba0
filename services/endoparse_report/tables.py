"""What the report service stores."""

import sqlalchemy as sa

from endoparse_runtime.persistence.database import ProcedureId, Serial

metadata = sa.MetaData()

procedures = sa.Table(
    "report_procedures",
    metadata,
    sa.Column("sequence", Serial, primary_key=True),
    sa.Column("id", ProcedureId, nullable=False, unique=True),
    sa.Column("created_epoch_seconds", sa.Double, nullable=False),
    # Hashes of the idempotency key with its caller, and of what was asked under it.
    sa.Column("request_key", sa.String(64), unique=True),
    sa.Column("request_digest", sa.String(64)),
    # A NewProcedure, and then copies of the fields that are searched.
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("procedure", sa.String(16), nullable=False),
    sa.Column("order_id", sa.Text, index=True),
    sa.Column("patient_id", sa.Text, index=True),
    sa.Column("folded_order_id", sa.Text, index=True),
    sa.Column("folded_patient_id", sa.Text, index=True),
    sa.Column("folded_name", sa.Text),
    sa.Column("unit", sa.Text),
    sa.Column("endoscopist", sa.Text),
    sa.Column("performed_epoch_seconds", sa.Double, index=True),
    # One more at each change of the context.
    sa.Column("context_number", sa.Integer, nullable=False),
    # What `context_number` was when the latest revision was made.
    sa.Column("revised_context_number", sa.Integer, nullable=False, server_default="0"),
    # One more whenever deliveries are taken back, so that sending them again makes new messages.
    sa.Column("reissue_number", sa.Integer, nullable=False, server_default="0"),
    sa.Column("match", sa.String(16), nullable=False, index=True),
    # The two causes of a conflict: the recording's headers, and its copy under another patient.
    sa.Column("recorded_contexts", sa.JSON, nullable=False),
    sa.Column("conflicts_with", ProcedureId),
    # A hash of each header that the recording has come with, so that a repeat is no new conflict.
    sa.Column("header_digests", sa.JSON(none_as_null=True)),
    # An Exclusion.
    sa.Column("exclusion", sa.JSON(none_as_null=True)),
    sa.Column("is_split", sa.Boolean, nullable=False),
    sa.Column("split_from", ProcedureId, index=True),
    sa.Column("is_live", sa.Boolean, nullable=False, server_default=sa.false()),
    # When its recording came; null once that has expired, and before there is one.
    sa.Column("kept_since_epoch_seconds", sa.Double, index=True),
    sa.Column("is_recording_expired", sa.Boolean, nullable=False),
    # The latest analysis. Run 0 is none.
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("run_number", sa.Integer, nullable=False),
    sa.Column("run", sa.LargeBinary),
    sa.Column("run_author", sa.Text),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("progressed_epoch_seconds", sa.Double),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("findings", sa.LargeBinary),
    sa.Column("findings_at_ms", sa.BigInteger),
    # The report, and the stretch of which recording it is of.
    sa.Column("latest_revision", sa.Integer),
    sa.Column("report_revision", sa.Integer),
    sa.Column("report_status", sa.String(16)),
    sa.Column("problem", sa.String(32)),
    sa.Column("facts", sa.Text),
    sa.Column("recording_sha256", sa.String(64), index=True),
    sa.Column("start_seconds", sa.Double),
    sa.Column("end_seconds", sa.Double),
    sa.Index("report_procedures_by_state", "state", "sequence"),
    sa.Index(
        "report_procedures_by_name",
        "folded_name",
        postgresql_ops={"folded_name": "text_pattern_ops"},
    ),
    sa.Index("report_procedures_by_unit", "unit", "sequence"),
    sa.Index("report_procedures_by_endoscopist", "endoscopist", "sequence"),
    # A page token is a sequence number, so none may be used twice.
    sqlite_autoincrement=True,
)


def _of_procedure() -> sa.Column[str]:
    owner = sa.ForeignKey(procedures.c.id, ondelete="CASCADE")
    return sa.Column("procedure_id", ProcedureId, owner, primary_key=True)


# Rows are added, and only `is_discarded` ever changes.
revisions = sa.Table(
    "report_revisions",
    metadata,
    _of_procedure(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("run_number", sa.Integer, nullable=False),
    sa.Column("origin", sa.String(16), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("author", sa.Text),
    sa.Column("created_epoch_seconds", sa.Double, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("report", sa.Text, nullable=False),
    sa.Column("signed_by", sa.Text),
    # The procedure's `fields` when a signed revision was made. They say whom it was signed for.
    sa.Column("signed_fields", sa.JSON(none_as_null=True)),
    sa.Column("is_discarded", sa.Boolean, nullable=False, server_default=sa.false()),
    # A hash of the idempotency key, its caller and what was asked under it.
    sa.Column("request_key", sa.String(64)),
)

# Each change in the latest run's live findings.
findings = sa.Table(
    "report_findings",
    metadata,
    _of_procedure(),
    sa.Column("at_ms", sa.BigInteger, primary_key=True),
    sa.Column("findings", sa.LargeBinary, nullable=False),
)

deliveries = sa.Table(
    "report_deliveries",
    metadata,
    sa.Column("sequence", Serial, primary_key=True),
    # No foreign key, because a withdrawal that has not gone outlives the procedure's erasure.
    sa.Column("procedure_id", ProcedureId, nullable=False, index=True),
    sa.Column("destination", sa.String(64), nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("is_withdrawal", sa.Boolean, nullable=False),
    sa.Column("why_withdrawn", sa.String(16)),
    # As it stood then. A withdrawal names the patient that the result was sent for.
    sa.Column("context", sa.Text, nullable=False),
    sa.Column("context_number", sa.Integer, nullable=False),
    sa.Column("control_id", sa.String(20), nullable=False),
    # Kept from the first attempt until it is delivered, so that every retry is the same bytes.
    sa.Column("payload", sa.LargeBinary),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("may_have_arrived", sa.Boolean, nullable=False),
    sa.Column("last_error", sa.Text),
    sa.Column("created_epoch_seconds", sa.Double, nullable=False),
    sa.Column("failing_since_epoch_seconds", sa.Double),
    sa.Column("due_epoch_seconds", sa.Double, nullable=False),
    sa.Index("report_deliveries_in_order", "destination", "state", "sequence"),
    sqlite_autoincrement=True,
)

# Only one replica at a time has a message in flight to a destination.
senders = sa.Table(
    "report_senders",
    metadata,
    sa.Column("destination", sa.String(64), primary_key=True),
    sa.Column("held_until_epoch_seconds", sa.Double, nullable=False),
)

# Of every bundle that has been offered, so that its reports can be edited after it has gone.
manifests = sa.Table(
    "report_manifests",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("digest", sa.String(64), nullable=False),
    sa.Column("manifest", sa.Text, nullable=False),
)

tombstones = sa.Table(
    "report_tombstones",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("request_key", sa.String(64), unique=True),
)

# What another service has yet to be told.
chores = sa.Table(
    "report_chores",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("procedure_id", ProcedureId, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("due_epoch_seconds", sa.Double, nullable=False, index=True),
    sqlite_autoincrement=True,
)

keys = sa.Table(
    "report_keys",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    # Null once revoked.
    sa.Column("secret_sha256", sa.String(64), unique=True),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("created_epoch_seconds", sa.Double, nullable=False),
)

audit = sa.Table(
    "report_audit",
    metadata,
    sa.Column("sequence", Serial, primary_key=True),
    sa.Column("at_epoch_seconds", sa.Double, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.String(32), nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Index("report_audit_by_target", "target", "sequence"),
    sa.Index("report_audit_by_actor", "actor", "sequence"),
)
