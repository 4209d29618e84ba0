"""The messages in the outbox."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from endoparse.context import Patient, Text
from endoparse.export.document import WhyWithdrawn
from endoparse.record import Record
from endoparse_api.resources.common import PageQuery


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    PARKED = "parked"
    DISCARDED = "discarded"
    # Sent, but a person must still remove what it replaces from a PACS.
    TO_REMOVE = "to_remove"


class FailingDelivery(Record):
    id: str
    destination: str
    revision: int
    is_withdrawal: bool
    state: DeliveryState
    last_error: str
    patient: Patient | None


class DeliveryQuery(PageQuery):
    state: DeliveryState | None = None
    destination: Text | None = None
    procedure_id: UUID | None = None


class Removal(Record):
    """A DICOM object that a person must remove from a PACS."""

    title: str
    accession_number: str | None
    study_instance_uid: str
    series_instance_uid: str
    sop_instance_uid: str


class Delivery(Record):
    id: str
    procedure_id: UUID
    destination: str
    revision: int
    is_withdrawal: bool
    control_id: str
    state: DeliveryState
    attempts: int
    last_error: str | None
    created_at: datetime
    why_withdrawn: WhyWithdrawn | None
    removals: tuple[Removal, ...] = ()


class DeliveryPage(Record):
    deliveries: tuple[Delivery, ...]
    next_page_token: str | None
