"""Orders, and the messages that change orders and patients."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, model_validator

from endoparse.context import Extent, IndicationCategory, Patient, Provider, Text, Uid, Visit
from endoparse.dates import Day
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse_api.resources.common import Moment, PageQuery, RequestRecord


def _require_id(patient: Patient) -> Patient:
    if not patient.id:
        raise ValueError("give the patient's id")
    return patient


IdentifiedPatient = Annotated[Patient, AfterValidator(_require_id)]
PatientDetail = Literal["family_name", "given_name", "birth_date", "sex"]
OrderDetail = Literal[
    "procedure",
    "scheduled_at",
    "visit",
    "ordering_provider",
    "performing_provider",
    "endoscopist",
    "unit",
    "room",
    "indication",
    "indication_category",
    "intended_extent",
    "study_instance_uid",
]


class OrderNumbers(Record):
    order_id: Text | None = None
    # Who issued `order_id`.
    order_authority: Text | None = None
    accession_number: Text | None = None

    @model_validator(mode="after")
    def _require_number(self) -> Self:
        if not (self.order_id or self.accession_number):
            raise ValueError("give an order_id or an accession_number")
        return self


class OrderDetails(OrderNumbers):
    # None if the order is for both procedures, or does not say.
    procedure: Procedure | None = None
    scheduled_at: Moment | None = None
    patient: IdentifiedPatient | None = None
    visit: Visit | None = None
    ordering_provider: Provider | None = None
    performing_provider: Provider | None = None
    endoscopist: Text | None = None
    unit: Text | None = None
    room: Text | None = None
    indication: Text | None = None
    indication_category: IndicationCategory | None = None
    intended_extent: Extent | None = None
    study_instance_uid: Uid | None = None


class SourceMessage(RequestRecord):
    # The system that made the change. Reports and the audit record name it.
    source: Text
    message_id: Text | None = None
    sent_at: Moment | None = None


class OrderChange(OrderDetails, SourceMessage):
    """A new or changed order. A field that is omitted keeps its stored value."""

    cleared_fields: tuple[OrderDetail, ...] = ()


class OrderCancellation(OrderNumbers, SourceMessage):
    pass


class PatientUpdate(SourceMessage):
    patient: IdentifiedPatient
    cleared_fields: tuple[PatientDetail, ...] = ()


class PatientMerge(PatientUpdate):
    """`patient` is the record that remains. The id of `former_patient` is no longer used."""

    former_patient: IdentifiedPatient


class Effect(StrEnum):
    STORED = "stored"
    REPEAT = "repeat"
    # A newer message is stored.
    OUTDATED = "outdated"
    # No order or procedure names the patient, so nothing is kept.
    UNKNOWN_PATIENT = "unknown_patient"


class Receipt(Record):
    effect: Effect
    procedure_ids: tuple[UUID, ...] = ()


class OrderState(StrEnum):
    OPEN = "open"
    RECORDED = "recorded"
    CANCELLED = "cancelled"


class Order(OrderDetails):
    id: UUID
    state: OrderState
    source: str
    updated_at: datetime
    procedure_ids: tuple[UUID, ...]


class OrderSearch(PageQuery):
    state: OrderState | None = None
    procedure: Procedure | None = None
    room: Text | None = None
    day: Day | None = None
    text: Text | None = None


class OrderPage(Record):
    orders: tuple[Order, ...]
    next_page_token: str | None


class OrderProblem(StrEnum):
    DETAILS_DIFFER = "details_differ"
    OTHER_PROCEDURE = "other_procedure"
    CANCELLED = "cancelled"
    SEVERAL_ORDERS = "several_orders"


class OrderMatch(Record):
    orders: tuple[Order, ...]
    problem: OrderProblem | None
    differing_fields: tuple[str, ...]
