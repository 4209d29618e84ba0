"""Procedures, their analysis, and their erasure."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, query_expression

from endoparse_report.tables.base import NEVER_REUSE_KEYS, EnumValue, OwnerId, ReportRow, Sha256
from endoparse_runtime.persistence.rows import NULLABLE_JSON, ProcedureId, SerialKey
from endoparse_runtime.persistence.tombstones import BaseTombstoneRow


class ProcedureRow(ReportRow):
    __tablename__ = "report_procedures"
    __table_args__ = (
        sa.Index("report_procedures_by_state", "state", "sequence"),
        sa.Index(
            "report_procedures_by_name",
            "folded_name",
            postgresql_ops={"folded_name": "text_pattern_ops"},
        ),
        sa.Index("report_procedures_by_unit", "unit", "sequence"),
        sa.Index("report_procedures_by_endoscopist", "endoscopist_spelling_id", "sequence"),
        NEVER_REUSE_KEYS,
    )

    # Orders the procedures by age, and serves as the page token.
    sequence: Mapped[SerialKey]
    id: Mapped[ProcedureId] = mapped_column(unique=True)
    created_epoch_seconds: Mapped[float]
    # A hash of the caller and its idempotency key, and a hash of the request that used the key.
    request_key: Mapped[Sha256 | None] = mapped_column(unique=True)
    request_digest: Mapped[Sha256 | None]

    # A NewProcedure. The rest of this group are copies of its fields, for searches.
    fields: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    procedure: Mapped[EnumValue]
    order_id: Mapped[str | None] = mapped_column(index=True)
    patient_id: Mapped[str | None] = mapped_column(index=True)
    folded_order_id: Mapped[str | None] = mapped_column(index=True)
    folded_accession_number: Mapped[str | None] = mapped_column(index=True)
    folded_patient_id: Mapped[str | None] = mapped_column(index=True)
    folded_name: Mapped[str | None]
    unit: Mapped[str | None]
    endoscopist: Mapped[str | None]
    # The `spelling_id` of `endoscopist`. The roster says whose spelling it is.
    endoscopist_spelling_id: Mapped[str | None] = mapped_column(sa.String(36))
    performed_epoch_seconds: Mapped[float | None] = mapped_column(index=True)

    # Increases with each change of the context: the patient, the order and so on.
    context_number: Mapped[int]
    # The value of `context_number` when the latest revision was made.
    revised_context_number: Mapped[int] = mapped_column(server_default="0")
    # Increases when deliveries are dropped or withdrawn, so that a resend has a new control id.
    reissue_number: Mapped[int] = mapped_column(server_default="0")
    match: Mapped[EnumValue] = mapped_column(index=True)
    # One cause of a conflict: the recording's headers, if they disagree with the context.
    recorded_contexts: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON)
    # The other cause: a procedure that has the same recording under another patient.
    conflicts_with: Mapped[ProcedureId | None]
    # A hash of each header that has been seen, so that the same header is no new conflict.
    header_digests: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    # The `id` of the order that the procedure has met.
    met_order: Mapped[str | None] = mapped_column(sa.String(36), index=True)
    # An OrderLink: what was taken from that order, or why an order is a third cause of a conflict.
    order_link: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    # For a procedure with no recording: the one that brought its recording, and now stands for it.
    replaced_by: Mapped[ProcedureId | None] = mapped_column(index=True)
    # The patient's ids before any merge. Only `procedures.patient_history` reads it.
    patient_history: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    # An Exclusion.
    exclusion: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)

    is_split: Mapped[bool]
    split_from: Mapped[ProcedureId | None] = mapped_column(index=True)
    # For a part of a joined recording: that recording's id, and then those of its clips.
    copied_recordings: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    # Each Clip of the latest revision, and the id of every recording that has been joined.
    clips: Mapped[list[dict[str, Any]] | None] = mapped_column(NULLABLE_JSON)
    joined_recordings: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    # The procedure that has taken this one's video. This one is then excluded, and not listed.
    joined_into: Mapped[ProcedureId | None] = mapped_column(index=True)
    # A clip that probably belongs to another procedure is neither counted nor sent.
    is_held: Mapped[bool] = mapped_column(server_default=sa.false())
    is_live: Mapped[bool] = mapped_column(server_default=sa.false())
    # When the recording was accepted. Null before that, and after the recording has expired.
    kept_since_epoch_seconds: Mapped[float | None] = mapped_column(index=True)
    is_recording_expired: Mapped[bool]

    # This group describes the latest run. `run_number` is 0 until the first run starts.
    state: Mapped[EnumValue]
    run_number: Mapped[int]
    run: Mapped[bytes | None]
    run_author: Mapped[str | None]
    progress: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    progressed_epoch_seconds: Mapped[float | None]
    error: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    findings: Mapped[bytes | None]
    findings_at_ms: Mapped[int | None] = mapped_column(sa.BigInteger)
    # Each Press of a live room's "Cecum reached" button.
    cecum_presses: Mapped[list[dict[str, Any]] | None] = mapped_column(NULLABLE_JSON)

    # These two differ while an unsigned draft waits behind a signed report.
    latest_revision: Mapped[int | None]
    report_revision: Mapped[int | None]
    # Copied from the revision that `report_revision` names. `facts` is a Facts as JSON.
    report_status: Mapped[EnumValue | None]
    problem: Mapped[str | None] = mapped_column(sa.String(32))
    facts: Mapped[str | None]
    # Which recording was analysed, and which time range of it.
    recording_sha256: Mapped[Sha256 | None] = mapped_column(index=True)
    start_seconds: Mapped[float | None]
    end_seconds: Mapped[float | None]

    # A digest of the name that a list gave the video, by which a later list finds the procedure.
    video_name_digest: Mapped[str | None] = mapped_column(index=True)
    # A ListState: what lists have said of the procedure.
    list_state: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)

    # Not a column. Only the queries in `procedures.listing` compute it.
    duplicate_of: Mapped[str | None] = query_expression()


class FindingsRow(ReportRow):
    """One change in the live findings of a procedure's latest run."""

    __tablename__ = "report_findings"

    procedure_id: Mapped[OwnerId]
    at_ms: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    findings: Mapped[bytes]


class BackfillRow(ReportRow):
    """A procedure's latest backfill: a run that only makes features."""

    __tablename__ = "report_backfills"

    procedure_id: Mapped[OwnerId]
    # Analyses and backfills are numbered in one sequence, because temporal stores both by number.
    run_number: Mapped[int]
    run: Mapped[bytes]
    has_ended: Mapped[bool]
    # A Failure.
    error: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)


class TombstoneRow(ReportRow, BaseTombstoneRow):
    __tablename__ = "report_tombstones"

    request_key: Mapped[Sha256 | None] = mapped_column(unique=True)


class PendingTaskRow(ReportRow):
    """A call to ingest or temporal that has yet to succeed."""

    __tablename__ = "report_pending_tasks"
    __table_args__ = NEVER_REUSE_KEYS

    id: Mapped[SerialKey]
    procedure_id: Mapped[ProcedureId]
    kind: Mapped[EnumValue]
    due_epoch_seconds: Mapped[float] = mapped_column(index=True)
