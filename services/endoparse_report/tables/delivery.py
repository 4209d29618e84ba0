"""The outbox."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import NEVER_REUSE_KEYS, EnumValue, ReportRow
from endoparse_runtime.persistence.leases import LeasedRow
from endoparse_runtime.persistence.rows import NULLABLE_JSON, ProcedureId, SerialKey


class DeliveryRow(ReportRow):
    """One message in the outbox: a revision, or its withdrawal, for one destination."""

    __tablename__ = "report_deliveries"
    __table_args__ = (
        sa.Index("report_deliveries_in_order", "destination", "state", "sequence"),
        NEVER_REUSE_KEYS,
    )

    sequence: Mapped[SerialKey]
    # Not a foreign key, because an unsent withdrawal is kept after its procedure is erased.
    procedure_id: Mapped[ProcedureId] = mapped_column(index=True)
    destination: Mapped[str] = mapped_column(sa.String(64))
    revision: Mapped[int]
    is_withdrawal: Mapped[bool]
    why_withdrawn: Mapped[EnumValue | None]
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
    state: Mapped[EnumValue]
    attempts: Mapped[int]
    may_have_arrived: Mapped[bool]
    last_error: Mapped[str | None]
    created_epoch_seconds: Mapped[float]
    failing_since_epoch_seconds: Mapped[float | None]
    due_epoch_seconds: Mapped[float]


class SenderRow(ReportRow, LeasedRow):
    """A destination's lease. Only its holder may have a message in flight to the destination."""

    __tablename__ = "report_senders"

    destination: Mapped[str] = mapped_column(sa.String(64), primary_key=True)
