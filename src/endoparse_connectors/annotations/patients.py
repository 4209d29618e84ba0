"""A key for each patient, which keeps their videos in one split and says nothing of them."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping

from endoparse_api.resources import ProcedureResource


def patient_keys(
    procedures: Iterable[ProcedureResource], earlier_keys: Mapping[uuid.UUID, str]
) -> dict[uuid.UUID, str]:
    """By procedure, for those that have a patient id.

    A key comes from the patient's first procedure, so that separate exports agree. The earlier keys
    let it outlive that procedure's erasure.
    """
    by_patient = defaultdict(list)
    for each in sorted(procedures, key=lambda each: (each.created_at, each.id)):
        # The authority is ignored, as senders differ in giving it. Joining two patients is
        # harmless, where parting one would put them on both sides of a test.
        if each.patient_id:
            by_patient[each.patient_id.casefold()].append(each.id)
    keys: dict[uuid.UUID, str] = {}
    taken: set[str] = set()
    for ids in by_patient.values():
        # A procedure that was moved to another patient leaves two with a claim to its key.
        choices = [*map(earlier_keys.get, ids), _key_of(ids[0]), _key_of(uuid.uuid4())]
        taken.add(key := next(each for each in choices if each and each not in taken))
        keys |= dict.fromkeys(ids, key)
    return keys


def _key_of(procedure_id: uuid.UUID) -> str:
    # The letter keeps a spreadsheet from reading it as a number.
    return f"p{uuid.uuid5(procedure_id, 'patient').hex[:16]}"
