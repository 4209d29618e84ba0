"""What a PACS has been sent. The outbox stores these records, and they need no DICOM library."""

from datetime import datetime

from endoparse.context import Patient, Provider
from endoparse.record import Record


class Study(Record):
    uid: str
    patient: Patient
    accession_number: str | None = None
    performed_at: datetime | None = None
    referrer: Provider | None = None


class ObjectReference(Record):
    """An object's place in a PACS, and what a person would call it."""

    study: Study
    series_uid: str
    class_uid: str
    instance_uid: str
    title: str
    # For a picture: a hash of what it shows, so that a correction need not send it again.
    content_sha256: str | None = None


class ObjectChanges(Record):
    """What one message does."""

    stored: tuple[ObjectReference, ...] = ()
    replaced: tuple[ObjectReference, ...] = ()


class Holdings(Record):
    """What a PACS has of one procedure, as far as the earlier messages tell."""

    # Every object that it may hold.
    possible: tuple[ObjectReference, ...] = ()
    # Those of them that it has accepted, and that no message has tried to reject.
    certain: tuple[ObjectReference, ...] = ()
    # The studies of the patients whom the procedure was moved away from. A UID may be empty.
    wrong_studies: tuple[Study, ...] = ()
