"""Reads the updates and merges of patients from an ADT message."""

from collections.abc import Iterator

from endoparse_connectors.orders.changes import Change
from endoparse_connectors.orders.hl7_message import Fault, MessageError, Segments
from endoparse_connectors.orders.hl7_values import (
    choose_identifier,
    find_cleared_details,
    read_patient,
)
from endoparse_connectors.orders.site import Site

UPDATE_EVENTS = ("A08", "A31")
# Older feeds announce a merge with the first three. Each has the retired id in MRG-1.
MERGE_EVENTS = ("A18", "A34", "A36", "A40", "A47")


def read_update(message: Segments, site: Site) -> Iterator[Change]:
    pid = _split_patients(message)[0][0]
    # A patient who has no id from this hospital has no order here.
    if patient := read_patient(pid, site.patient_authority):
        cleared = find_cleared_details(pid)
        yield Change("update_patient", {"patient": patient, "cleared_fields": cleared})


def read_merges(message: Segments, site: Site) -> Iterator[Change]:
    for group in _split_patients(message):
        if not group.field("MRG-1"):
            raise MessageError(Fault.MISSING, "a merge needs the former patient id in MRG-1")
        patient = read_patient(group[0], site.patient_authority)
        # Ids from two authorities never replace each other: both still name the same person.
        authority = patient.authority if patient else site.patient_authority
        former = choose_identifier(next(group.named("MRG")).repetitions(1), authority, "MRG-1")
        if former and not patient:
            raise MessageError(Fault.MISSING, "PID-3 has no id to replace the one in MRG-1")
        if former and patient and former.id != patient.id:
            fields = {"patient": patient, "cleared_fields": find_cleared_details(group[0])}
            yield Change("merge_patients", fields | {"former_patient": former})
        else:
            yield from read_update(group, site)


def _split_patients(message: Segments) -> list[Segments]:
    _, *groups = message.split_before("PID")
    if not groups or not all(any(group[0].repetitions(3)) for group in groups):
        raise MessageError(Fault.MISSING, "the patient id in PID-3 is missing")
    return groups
