"""The report service's tables."""

from typing import Annotated, Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, query_expression

from endoparse_runtime.persistence.leases import LeasedRow
from endoparse_runtime.persistence.rows import NULLABLE_JSON, BaseRow, ProcedureId, SerialKey
from endoparse_runtime.persistence.tombstones import BaseTombstoneRow

metadata = sa.MetaData()

_EnumValue = Annotated[str, mapped_column(sa.String(16))]
_Sha256 = Annotated[str, mapped_column(sa.String(64))]
# The key of a row that is deleted together with its procedure.
_OwnerId = Annotated[
    str, mapped_column(sa.ForeignKey("report_procedures.id", ondelete="CASCADE"), primary_key=True)
]
# Without this option, SQLite gives the number of a deleted row to the next new one.
_NEVER_REUSE_KEYS = {"sqlite_autoincrement": True}


class _Row(BaseRow):
    __abstract__ = True
    metadata = metadata


class ProcedureRow(_Row):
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
        _NEVER_REUSE_KEYS,
    )

    # Orders the procedures by age, and serves as the page token.
    sequence: Mapped[SerialKey]
    id: Mapped[ProcedureId] = mapped_column(unique=True)
    created_epoch_seconds: Mapped[float]
    # A hash of the caller and its idempotency key, and a hash of the request that used the key.
    request_key: Mapped[_Sha256 | None] = mapped_column(unique=True)
    request_digest: Mapped[_Sha256 | None]

    # A NewProcedure. The rest of this group are copies of its fields, for searches.
    fields: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    procedure: Mapped[_EnumValue]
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
    match: Mapped[_EnumValue] = mapped_column(index=True)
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
    state: Mapped[_EnumValue]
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
    report_status: Mapped[_EnumValue | None]
    problem: Mapped[str | None] = mapped_column(sa.String(32))
    facts: Mapped[str | None]
    # Which recording was analysed, and which time range of it.
    recording_sha256: Mapped[_Sha256 | None] = mapped_column(index=True)
    start_seconds: Mapped[float | None]
    end_seconds: Mapped[float | None]

    # A digest of the name that a list gave the video, by which a later list finds the procedure.
    video_name_digest: Mapped[str | None] = mapped_column(index=True)
    # A ListState: what lists have said of the procedure.
    list_state: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)

    # Not a column. Only the queries in `procedures.listing` compute it.
    duplicate_of: Mapped[str | None] = query_expression()


class RevisionRow(_Row):
    """One version of a procedure's report. After the insert, only `is_discarded` ever changes."""

    __tablename__ = "report_revisions"

    procedure_id: Mapped[_OwnerId]
    number: Mapped[int] = mapped_column(primary_key=True)
    run_number: Mapped[int]
    origin: Mapped[_EnumValue]
    status: Mapped[_EnumValue]
    author: Mapped[str | None]
    created_epoch_seconds: Mapped[float]
    model: Mapped[str]
    report: Mapped[str]
    signed_by: Mapped[str | None]
    # A Provider: the signer's staff id and name when they signed, if those were known.
    signer: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    # For a signed revision, the procedure's `fields` then. They name the patient it was signed for.
    signed_fields: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    is_discarded: Mapped[bool] = mapped_column(server_default=sa.false())
    # A hash of the caller, its idempotency key and the request.
    request_key: Mapped[_Sha256 | None]


class FindingsRow(_Row):
    """One change in the live findings of a procedure's latest run."""

    __tablename__ = "report_findings"

    procedure_id: Mapped[_OwnerId]
    at_ms: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    findings: Mapped[bytes]


class DeliveryRow(_Row):
    """One message in the outbox: a revision, or its withdrawal, for one destination."""

    __tablename__ = "report_deliveries"
    __table_args__ = (
        sa.Index("report_deliveries_in_order", "destination", "state", "sequence"),
        _NEVER_REUSE_KEYS,
    )

    sequence: Mapped[SerialKey]
    # Not a foreign key, because an unsent withdrawal is kept after its procedure is erased.
    procedure_id: Mapped[ProcedureId] = mapped_column(index=True)
    destination: Mapped[str] = mapped_column(sa.String(64))
    revision: Mapped[int]
    is_withdrawal: Mapped[bool]
    why_withdrawn: Mapped[_EnumValue | None]
    # The Context when the message was queued. A withdrawal has that of the result it withdraws.
    context: Mapped[str]
    context_number: Mapped[int]
    # How many of the addenda for the revision's lesions the message holds.
    addendum_number: Mapped[int] = mapped_column(server_default="0")
    control_id: Mapped[str] = mapped_column(sa.String(20))
    # Kept from the first attempt until delivery, so that every retry sends the same bytes.
    payload: Mapped[bytes | None]
    # For a PACS: the ObjectChanges of the message, from its first attempt on.
    object_changes: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    state: Mapped[_EnumValue]
    attempts: Mapped[int]
    may_have_arrived: Mapped[bool]
    last_error: Mapped[str | None]
    created_epoch_seconds: Mapped[float]
    failing_since_epoch_seconds: Mapped[float | None]
    due_epoch_seconds: Mapped[float]


class SenderRow(_Row, LeasedRow):
    """A destination's lease. Only its holder may have a message in flight to the destination."""

    __tablename__ = "report_senders"

    destination: Mapped[str] = mapped_column(sa.String(64), primary_key=True)


class ManifestRow(_Row):
    """A bundle's manifest, kept so that its reports can be edited after the bundle is removed."""

    __tablename__ = "report_manifests"

    model: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[_Sha256]
    manifest: Mapped[str]


class AddendumRow(_Row):
    """One histology result. A correction is a new row."""

    __tablename__ = "report_addenda"
    procedure_id: Mapped[_OwnerId]
    number: Mapped[int] = mapped_column(primary_key=True)
    # An Addendum as JSON.
    addendum: Mapped[str]
    # Null while the result is the present patient's. After a move, that patient's id and authority.
    patient: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)


class EarlyStatementsRow(_Row):
    """Statements that were made before the first report, which takes them up."""

    __tablename__ = "report_early_statements"
    procedure_id: Mapped[_OwnerId]
    # A Statements as JSON.
    statements: Mapped[str]
    author: Mapped[str]
    # Why the first report left some of them out.
    refusal: Mapped[str | None]


class ExternalFindingRow(_Row):
    """A finding that another system, such as a polyp detector, has posted."""

    __tablename__ = "report_external_findings"
    procedure_id: Mapped[_OwnerId]
    id: Mapped[str] = mapped_column(sa.String(36), primary_key=True)
    system: Mapped[str]
    at_seconds: Mapped[float]
    # A Detection as JSON.
    detection: Mapped[str]
    dismissed_by: Mapped[str | None]


class BackfillRow(_Row):
    """A procedure's latest backfill: a run that only makes features."""

    __tablename__ = "report_backfills"

    procedure_id: Mapped[_OwnerId]
    # Analyses and backfills are numbered in one sequence, because temporal stores both by number.
    run_number: Mapped[int]
    run: Mapped[bytes]
    has_ended: Mapped[bool]
    # A Failure.
    error: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)


class EndoscopistRow(_Row):
    """What people have said about one spelling of a name. Other spellings need no row."""

    __tablename__ = "report_endoscopists"

    # The `spelling_id` of `spelling`. It is also the person's id, unless `merged_into` is set.
    id: Mapped[str] = mapped_column(sa.String(36), primary_key=True)
    spelling: Mapped[str]
    # This may name a row that was itself merged later.
    merged_into: Mapped[str | None] = mapped_column(sa.String(36))
    # The name to show, if someone has chosen one.
    name: Mapped[str | None]
    staff_id: Mapped[str | None]


class BundleRow(_Row):
    """A bundle that an administrator has installed. Its manifest is a `ManifestRow`."""

    __tablename__ = "report_bundles"

    model: Mapped[str] = mapped_column(primary_key=True)
    # A ModelState, and for a failed bundle the reason.
    state: Mapped[_EnumValue]
    problem: Mapped[str | None]
    installed_by: Mapped[str]
    installed_epoch_seconds: Mapped[float]
    removed_epoch_seconds: Mapped[float | None]


class BundleChunkRow(_Row):
    """A piece of an installed bundle's zip file."""

    __tablename__ = "report_bundle_chunks"

    model: Mapped[str] = mapped_column(
        sa.ForeignKey("report_bundles.model", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DefaultRow(_Row):
    """An administrator's choice of the default bundle. Going back deletes the latest."""

    __tablename__ = "report_defaults"
    __table_args__ = _NEVER_REUSE_KEYS

    sequence: Mapped[SerialKey]
    model: Mapped[str]


class CecumReviewRow(_Row):
    """How a signed colonoscopy's cecum compares with the model's."""

    __tablename__ = "report_cecum_reviews"

    procedure_id: Mapped[_OwnerId]
    # The signed revision and its bundle. The row is out of date if another revision is the report.
    revision: Mapped[int]
    signed_model: Mapped[str]
    # Whether that revision gives a time of arrival, or says that the cecum was not reached.
    has_answer: Mapped[bool]
    # The bundle whose answer the reviewer saw, and an Outcome. Null if there is nothing to compare.
    model: Mapped[str | None]
    outcome: Mapped[_EnumValue | None]
    move_seconds: Mapped[float | None]


class OrderRow(_Row):
    __tablename__ = "report_orders"
    __table_args__ = _NEVER_REUSE_KEYS

    sequence: Mapped[SerialKey]
    id: Mapped[str] = mapped_column(sa.String(36), unique=True)
    # An OrderDetails. The rest of this group are copies of its fields, for searches.
    fields: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    procedure: Mapped[_EnumValue | None]
    folded_order_id: Mapped[str | None] = mapped_column(index=True)
    folded_accession_number: Mapped[str | None] = mapped_column(index=True)
    folded_patient_id: Mapped[str | None] = mapped_column(index=True)
    folded_name: Mapped[str | None]
    folded_room: Mapped[str | None]
    # When the exam is scheduled, or else when the order first came.
    due_epoch_seconds: Mapped[float] = mapped_column(index=True)

    is_cancelled: Mapped[bool]
    source: Mapped[str]
    # The latest `sent_at` of the order's messages.
    sent_epoch_seconds: Mapped[float | None]
    updated_epoch_seconds: Mapped[float]


class PatientRow(_Row):
    """The latest update or merge of one patient id."""

    __tablename__ = "report_patients"

    id: Mapped[str] = mapped_column(primary_key=True)
    # Empty if the id has no authority.
    authority: Mapped[str] = mapped_column(primary_key=True)
    # A Patient. After a merge, it is the patient that remains, and so has another id.
    patient: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    # The id in `patient`, in the form of the other tables' column.
    folded_patient_id: Mapped[str] = mapped_column(index=True)
    source: Mapped[str]
    sent_epoch_seconds: Mapped[float | None]
    updated_epoch_seconds: Mapped[float]


class MessageRow(_Row):
    """A message about an order or a patient that has been handled, so that a repeat is ignored."""

    __tablename__ = "report_messages"

    digest: Mapped[_Sha256] = mapped_column(primary_key=True)
    received_epoch_seconds: Mapped[float] = mapped_column(index=True)


class ClipRow(_Row):
    """A procedure whose recording may be one clip of an exam. See `ClipDescription`."""

    __tablename__ = "report_clips"

    procedure_id: Mapped[_OwnerId]
    source: Mapped[_EnumValue]
    series_sha256: Mapped[_Sha256] = mapped_column(index=True)
    patient_sha256: Mapped[_Sha256 | None]
    number: Mapped[int | None]
    clock_seconds: Mapped[float | None]
    replaces: Mapped[list[str]] = mapped_column(sa.JSON)
    # When to look for the procedure's other clips and its stills. Null while nothing has changed.
    due_epoch_seconds: Mapped[float | None] = mapped_column(index=True)
    # The stills that have been found in the video, and those of them that a person has declined.
    still_ids: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    declined_still_ids: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    # Each Still that arrived after signing, and waits for a person.
    waiting_stills: Mapped[list[dict[str, Any]] | None] = mapped_column(NULLABLE_JSON)


class ClipPairRow(_Row):
    """Two procedures that may show one exam, and that only a person may join."""

    __tablename__ = "report_clip_pairs"

    # The lower id comes first.
    procedure_id: Mapped[_OwnerId]
    other_id: Mapped[_OwnerId] = mapped_column(index=True)
    # A WhyAsked.
    reason: Mapped[_EnumValue]
    is_kept_apart: Mapped[bool]


class StillRow(_Row):
    """What is needed to find a still in its study's video. See `NewStill`."""

    __tablename__ = "report_stills"

    id: Mapped[str] = mapped_column(sa.String(36), primary_key=True)
    series_sha256: Mapped[_Sha256] = mapped_column(index=True)
    patient_sha256: Mapped[_Sha256 | None]
    clock_seconds: Mapped[float | None]
    grid: Mapped[bytes]
    received_epoch_seconds: Mapped[float] = mapped_column(index=True)


class TombstoneRow(_Row, BaseTombstoneRow):
    __tablename__ = "report_tombstones"

    request_key: Mapped[_Sha256 | None] = mapped_column(unique=True)


class PendingTaskRow(_Row):
    """A call to ingest or temporal that has yet to succeed."""

    __tablename__ = "report_pending_tasks"
    __table_args__ = _NEVER_REUSE_KEYS

    id: Mapped[SerialKey]
    procedure_id: Mapped[ProcedureId]
    kind: Mapped[_EnumValue]
    due_epoch_seconds: Mapped[float] = mapped_column(index=True)


class KeyRow(_Row):
    __tablename__ = "report_keys"

    name: Mapped[str] = mapped_column(sa.String(64), primary_key=True)
    # Null once the key has been revoked.
    secret_sha256: Mapped[_Sha256 | None] = mapped_column(unique=True)
    roles: Mapped[list[str]] = mapped_column(sa.JSON)
    created_epoch_seconds: Mapped[float]


class AccountRow(_Row):
    """A person who has signed in, or a key that has been linked to an endoscopist."""

    __tablename__ = "report_accounts"

    actor: Mapped[str] = mapped_column(primary_key=True)
    # A Provider: the staff id and the name in the person's latest token.
    person: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    # The endoscopist to whom an administrator has linked the account.
    endoscopist_id: Mapped[str | None] = mapped_column(sa.String(36))


class AuditRow(_Row):
    __tablename__ = "report_audit"
    __table_args__ = (
        sa.Index("report_audit_by_target", "target", "sequence"),
        sa.Index("report_audit_by_actor", "actor", "sequence"),
    )

    sequence: Mapped[SerialKey]
    at_epoch_seconds: Mapped[float]
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(sa.String(32))
    # The hospital system on whose word the actor acted.
    source: Mapped[str | None]
    target: Mapped[str]
