"""Works out what a PACS holds of a procedure, from the deliveries that were made to it."""

from collections.abc import Iterable

from endoparse.export.dicom.records import Holdings, ObjectChanges, ObjectReference, Study
from endoparse.export.document import WhyWithdrawn
from endoparse_api.resources.deliveries import DeliveryState
from endoparse_report.tables import DeliveryRow

_ACCEPTED = (DeliveryState.DELIVERED, DeliveryState.TO_REMOVE)


def parse_changes(delivery: DeliveryRow) -> ObjectChanges:
    return ObjectChanges.model_validate(delivery.object_changes or {})


def find_holdings(deliveries: Iterable[DeliveryRow]) -> Holdings:
    """`deliveries` are those of one procedure to one destination, oldest first."""
    possible: list[ObjectReference] = []
    certain: list[ObjectReference] = []
    wrong_studies: set[Study] = set()
    for delivery in deliveries:
        changes = parse_changes(delivery)
        if delivery.is_withdrawal:
            if delivery.why_withdrawn == WhyWithdrawn.WRONG_PATIENT:
                wrong_studies |= {each.study for each in possible}
            # Whoever discards a withdrawal has removed the objects by hand.
            possible, certain = [], []
        elif delivery.may_have_arrived:
            certain = [each for each in certain if each not in changes.replaced]
            if delivery.state in _ACCEPTED:
                possible = [each for each in possible if each not in changes.replaced]
                certain += changes.stored
            possible += changes.stored
    return Holdings(
        possible=tuple(possible), certain=tuple(certain), wrong_studies=tuple(wrong_studies)
    )
