"""The changes that an HL7 message or a worklist asks for, and the calls that store them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from endoparse.context import Extent
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.orders import Receipt
from endoparse_connectors.orders.site import Service

_MAX_INDICATION_CHARACTERS = 250
_BAD_CONTENT = (ErrorReason.INVALID_ARGUMENT, ErrorReason.WRONG_STATE, ErrorReason.OVER_LIMIT)
_PROCEDURES: dict[Service, set[Procedure]] = {
    "colonoscopy": {Procedure.COLONOSCOPY},
    "sigmoidoscopy": {Procedure.COLONOSCOPY},
    "egd": {Procedure.EGD},
    "both": {Procedure.COLONOSCOPY, Procedure.EGD},
}


class Change(NamedTuple):
    call: Literal["put_order", "cancel_order", "update_patient", "merge_patients"]
    fields: dict[str, Any]

    def store(self, client: Client, **origin: str | None) -> Receipt:
        receipt: Receipt = getattr(client, self.call)(**self.fields, **origin)
        return receipt


def is_bad_content(error: ApiError) -> bool:
    """Whether sending the change again is useless. A refused token, for one, can be put right."""
    return error.reason in _BAD_CONTENT


class Numbers(NamedTuple):
    order_id: str | None
    order_authority: str | None
    accession_number: str | None


@dataclass(frozen=True)
class OrderLine:
    """One requested service. An EGD and a colonoscopy can be two lines with the same numbers."""

    numbers: Numbers
    is_cancelled: bool = False
    service: Service | None = None
    # By the names in `OrderChange`. None keeps the stored value, unless the name is in `cleared`.
    details: dict[str, Any] = field(default_factory=dict)
    cleared: Collection[str] = ()


def combine_lines(lines: Iterable[OrderLine]) -> list[Change]:
    """One change for each order. An order is cancelled only if all of its lines are."""
    by_numbers: dict[Numbers, list[OrderLine]] = {}
    for line in lines:
        by_numbers.setdefault(line.numbers, []).extend([] if line.is_cancelled else [line])
    return [
        Change("put_order", numbers._asdict() | _combine_details(open_lines))
        if open_lines
        else Change("cancel_order", numbers._asdict())
        for numbers, open_lines in by_numbers.items()
    ]


def _combine_details(lines: list[OrderLine]) -> dict[str, Any]:
    details = {k: v for line in reversed(lines) for k, v in line.details.items() if v}
    cleared = {name for line in lines for name in line.cleared}
    if services := {line.service for line in lines if line.service}:
        cleared |= {"procedure", "intended_extent"}
        procedures = {each for service in services for each in _PROCEDURES[service]}
        if len(procedures) == 1:
            details["procedure"] = procedures.pop()
        if services == {"sigmoidoscopy"}:
            details["intended_extent"] = Extent.SIGMOID
    # The reason for an EGD must not decide which rates the colonoscopy counts in.
    if len({line.details.get("indication_category") for line in lines}) > 1:
        del details["indication_category"]
        cleared.add("indication_category")
    if "indication" in details:
        cleared.add("indication_category")
        if len(details["indication"]) > _MAX_INDICATION_CHARACTERS:
            details["indication"] = details["indication"][: _MAX_INDICATION_CHARACTERS - 1] + "…"
    return details | {"cleared_fields": sorted(cleared - details.keys())}
