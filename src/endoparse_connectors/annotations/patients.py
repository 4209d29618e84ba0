"""Gives each patient an anonymous key, by which training keeps their videos in one split."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping

from endoparse_api.resources.procedures import ProcedureResource


def patient_keys(
    procedures: Iterable[ProcedureResource], earlier_keys: Mapping[uuid.UUID, str]
) -> dict[uuid.UUID, str]:
    """The key for each procedure that has a patient id.

    A key is derived from the id of the patient's first procedure, so that separate exports agree.
    `earlier_keys` keeps a key unchanged after that procedure has been erased.
    """
    by_patient = defaultdict(list)
    for each in sorted(procedures, key=lambda each: (each.created_at, each.id)):
        # Ignore the id's assigning authority, which only some senders give. Merging two patients is
        # harmless, but splitting one could put them in both the training and the test data.
        if each.patient_id:
            by_patient[each.patient_id.casefold()].append(each.id)
    keys: dict[uuid.UUID, str] = {}
    taken: set[str] = set()
    for ids in by_patient.values():
        # If a procedure was moved to another patient, both patients could claim its earlier key.
        choices = [*map(earlier_keys.get, ids), _derive_key(ids[0]), _derive_key(uuid.uuid4())]
        taken.add(key := next(each for each in choices if each and each not in taken))
        keys |= dict.fromkeys(ids, key)
    return keys


def _derive_key(procedure_id: uuid.UUID) -> str:
    # The leading letter keeps a spreadsheet from reading the key as a number.
    return f"p{uuid.uuid5(procedure_id, 'patient').hex[:16]}"
