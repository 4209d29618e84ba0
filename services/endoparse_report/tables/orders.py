"""Orders, and the hospital's changes to patients."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import NEVER_REUSE_KEYS, EnumValue, ReportRow, Sha256
from endoparse_runtime.persistence.rows import SerialKey


class OrderRow(ReportRow):
    __tablename__ = "report_orders"
    __table_args__ = NEVER_REUSE_KEYS

    sequence: Mapped[SerialKey]
    id: Mapped[str] = mapped_column(sa.String(36), unique=True)
    # An OrderDetails. The rest of this group are copies of its fields, for searches.
    fields: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    procedure: Mapped[EnumValue | None]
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


class PatientRow(ReportRow):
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


class MessageRow(ReportRow):
    """A message about an order or a patient that has been handled, so that a repeat is ignored."""

    __tablename__ = "report_messages"

    digest: Mapped[Sha256] = mapped_column(primary_key=True)
    received_epoch_seconds: Mapped[float] = mapped_column(index=True)
