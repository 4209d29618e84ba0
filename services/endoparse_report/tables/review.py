"""Revisions, and what people and other systems add to them."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import EnumValue, OwnerId, ReportRow, Sha256
from endoparse_runtime.persistence.rows import NULLABLE_JSON


class RevisionRow(ReportRow):
    """One version of a procedure's report. After the insert, only `is_discarded` ever changes."""

    __tablename__ = "report_revisions"

    procedure_id: Mapped[OwnerId]
    number: Mapped[int] = mapped_column(primary_key=True)
    run_number: Mapped[int]
    origin: Mapped[EnumValue]
    status: Mapped[EnumValue]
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
    request_key: Mapped[Sha256 | None]


class AddendumRow(ReportRow):
    """One histology result. A correction is a new row."""

    __tablename__ = "report_addenda"
    procedure_id: Mapped[OwnerId]
    number: Mapped[int] = mapped_column(primary_key=True)
    # An Addendum as JSON.
    addendum: Mapped[str]
    # Null while the result is the present patient's. After a move, that patient's id and authority.
    patient: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)


class EarlyStatementsRow(ReportRow):
    """Statements that were made before the first report, which takes them up."""

    __tablename__ = "report_early_statements"
    procedure_id: Mapped[OwnerId]
    # A Statements as JSON.
    statements: Mapped[str]
    author: Mapped[str]
    # Why the first report left some of them out.
    refusal: Mapped[str | None]


class ExternalFindingRow(ReportRow):
    """A finding that another system, such as a polyp detector, has posted."""

    __tablename__ = "report_external_findings"
    procedure_id: Mapped[OwnerId]
    id: Mapped[str] = mapped_column(sa.String(36), primary_key=True)
    system: Mapped[str]
    at_seconds: Mapped[float]
    # A Detection as JSON.
    detection: Mapped[str]
    dismissed_by: Mapped[str | None]
