"""Works out what a PACS holds of a procedure, from the deliveries that were made to it."""

from collections.abc import Iterable, Iterator

from endoparse.context import Context
from endoparse.export.dicom.records import Holdings, ObjectChanges, ObjectReference, Study
from endoparse.export.document import WhyWithdrawn
from endoparse_api.resources.deliveries import DeliveryState
from endoparse_report.orders.comparing import names_other_patient
from endoparse_report.orders.meeting import parse_link
from endoparse_report.procedures.patient_history import is_present_patient, left_studies
from endoparse_report.tables import DeliveryRow, ProcedureRow

_ACCEPTED = (DeliveryState.DELIVERED, DeliveryState.TO_REMOVE)


def parse_changes(delivery: DeliveryRow) -> ObjectChanges:
    return ObjectChanges.model_validate(delivery.object_changes or {})


def find_wrong_studies(procedure: ProcedureRow, context: Context) -> Iterator[Study]:
    """The studies that were given only for other patients than the one in `context`.

    A move keeps the context's numbers, and may come before the first delivery.
    """
    taken = parse_link(procedure).taken
    is_own_order = taken and taken.context.patient_id == context.patient_id
    order = taken.context if taken and is_own_order else Context()
    for left in left_studies(procedure):
        is_merged = is_present_patient(procedure, left) and is_present_patient(procedure, context)
        if names_other_patient(left, context) and not is_merged:
            uid, number = left.study_instance_uid, left.accession_number
            is_own_number = number in (order.accession_number, order.order_id)
            yield Study(
                uid=uid if uid and uid != order.study_instance_uid else "",
                patient=left.require_patient(),
                accession_number=None if is_own_number else number,
            )


def find_holdings(deliveries: Iterable[DeliveryRow], known_wrong: Iterable[Study] = ()) -> Holdings:
    """`deliveries` are those of one procedure to one destination, oldest first."""
    possible: list[ObjectReference] = []
    certain: list[ObjectReference] = []
    wrong_studies = set(known_wrong)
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
