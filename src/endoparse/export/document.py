"""One issue of a report: all that any format needs, and the ids that follow from it."""

import base64
import json
from enum import StrEnum
from typing import Self
from uuid import UUID, uuid5

from pydantic import AwareDatetime, NonNegativeInt, field_validator

from endoparse.context import Context, Patient
from endoparse.record import Record
from endoparse.report import Report, Status


class WhyWithdrawn(StrEnum):
    WRONG_PATIENT = "wrong_patient"
    SPLIT = "split"
    EXCLUDED = "excluded"
    NO_RESULT = "no_result"
    DUPLICATE = "duplicate"


class Document(Record):
    report: Report
    context: Context
    # A UUID, the same in every revision.
    procedure_id: str
    revision: NonNegativeInt
    issued_at: AwareDatetime
    signed_by: str | None = None
    # Who changed the context after the report was signed.
    corrected_by: str | None = None
    # The revision that has replaced this one.
    superseded_by: int | None = None
    # This revision must not stand in the record of the patient whom `context` names.
    is_withdrawn: bool = False
    why_withdrawn: WhyWithdrawn = WhyWithdrawn.WRONG_PATIENT
    # Goes up whenever a revision has to be sent again, as with a new context. That is a new
    # message, which a receiver must not take for a repeat.
    context_number: NonNegativeInt = 0

    @field_validator("procedure_id")
    @classmethod
    def _is_uuid(cls, text: str) -> str:
        UUID(text)
        return text

    def withdrawn(self, why: WhyWithdrawn) -> Self:
        return self.model_copy(update={"is_withdrawn": True, "why_withdrawn": WhyWithdrawn(why)})

    @property
    def filing_status(self) -> Status:
        """The status for HL7 and FHIR, which have none for a superseded result.

        Such a result is given as preliminary, so that no receiver files it as verified.
        """
        return Status.PRELIMINARY if self.superseded_by else self.report.status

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
        issue = [self.revision, self.context_number, self.is_withdrawn]
        if self.superseded_by:
            issue.append(self.superseded_by)
        return uuid5(self.filing_id, json.dumps(issue))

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
