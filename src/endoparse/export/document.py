"""One issue of a report: all that any format needs, and the ids that follow from it."""

import base64
import json
from uuid import UUID, uuid5

from pydantic import AwareDatetime, NonNegativeInt, field_validator

from endoparse.context import Context, Patient
from endoparse.record import Record
from endoparse.report import Report


class Document(Record):
    report: Report
    context: Context
    # A UUID, the same in every revision.
    procedure_id: str
    revision: NonNegativeInt
    issued_at: AwareDatetime
    signed_by: str | None = None
    # This revision was sent for the wrong patient: the one that `context` still names.
    is_withdrawn: bool = False
    # How often the context has been changed. A revision that is sent again with a new one is a new
    # message, which a receiver must not take for a repeat.
    context_number: NonNegativeInt = 0

    @field_validator("procedure_id")
    @classmethod
    def _is_uuid(cls, text: str) -> str:
        UUID(text)
        return text

    @property
    def filing_id(self) -> UUID:
        """Names this procedure in this patient's record.

        Revisions share it, and so replace each other. A move to another patient changes it, so the
        reissue leaves the withdrawn result where it is.
        """
        patient = self.context.patient or Patient()
        return uuid5(UUID(self.procedure_id), json.dumps([patient.authority, patient.id]))

    @property
    def message_id(self) -> UUID:
        """Names this revision, or its withdrawal, however often it is sent."""
        return uuid5(
            self.filing_id, json.dumps([self.revision, self.context_number, self.is_withdrawn])
        )

    @property
    def filler_order_number(self) -> str:
        """OBR-3."""
        return _short(self.filing_id)

    @property
    def control_id(self) -> str:
        """MSH-10."""
        return _short(self.message_id)


def _short(identifier: UUID) -> str:
    """Twenty characters, since engines that enforce HL7's field lengths take no more."""
    return base64.b32encode(identifier.bytes).decode()[:20]
