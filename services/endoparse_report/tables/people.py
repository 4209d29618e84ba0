"""The roster, credentials and the audit record."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import ReportRow, Sha256
from endoparse_runtime.persistence.rows import NULLABLE_JSON, SerialKey


class EndoscopistRow(ReportRow):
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


class KeyRow(ReportRow):
    __tablename__ = "report_keys"

    name: Mapped[str] = mapped_column(sa.String(64), primary_key=True)
    # Null once the key has been revoked.
    secret_sha256: Mapped[Sha256 | None] = mapped_column(unique=True)
    roles: Mapped[list[str]] = mapped_column(sa.JSON)
    created_epoch_seconds: Mapped[float]


class AccountRow(ReportRow):
    """A person who has signed in, or a key that has been linked to an endoscopist."""

    __tablename__ = "report_accounts"

    actor: Mapped[str] = mapped_column(primary_key=True)
    # A Provider: the staff id and the name in the person's latest token.
    person: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)
    # The endoscopist to whom an administrator has linked the account.
    endoscopist_id: Mapped[str | None] = mapped_column(sa.String(36))


class AuditRow(ReportRow):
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
