"""A report with its context and revision: everything that an export needs, including its ids."""

import base64
import json
from datetime import datetime
from enum import StrEnum
from typing import Self
from uuid import UUID, uuid5

from pydantic import AwareDatetime, NonNegativeInt, field_validator

from endoparse.context import Context, Patient, Provider
from endoparse.export.dicom.records import Holdings
from endoparse.histology import Addendum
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
    # The signer's name. If that is not known, a key's name or an identity provider's subject.
    signed_by: str | None = None
    # The signer's id and name, if they are known. Exports give these in place of `signed_by`.
    signer: Provider | None = None
    # Who changed the context after the report was signed.
    corrected_by: str | None = None
    # The id under which the result was first filed. It is not the patient's present id if the
    # hospital has since merged two records of the patient.
    filed_under: Patient | None = None
    # The revision that has replaced this one.
    superseded_by: int | None = None
    # This revision must be removed from the record of the patient whom `context` names.
    is_withdrawn: bool = False
    why_withdrawn: WhyWithdrawn = WhyWithdrawn.WRONG_PATIENT
    # This increases whenever a revision must be sent again, as with a new context. It gives the
    # message a new id, so that a receiver does not discard the message as a repeat.
    context_number: NonNegativeInt = 0
    # Oldest first, including those that later ones replace. No signature covers them.
    addenda: tuple[Addendum, ...] = ()
    # The receiver's earlier messages about this patient's report, so that this message can retract
    # a finding that they held.
    sent_before: tuple["Document", ...] = ()
    # The objects that a PACS has from earlier messages, so that this message can replace them.
    holdings: Holdings = Holdings()

    @field_validator("procedure_id")
    @classmethod
    def _is_uuid(cls, text: str) -> str:
        UUID(text)
        return text

    def withdrawn(self, why: WhyWithdrawn) -> Self:
        return self.model_copy(update={"is_withdrawn": True, "why_withdrawn": WhyWithdrawn(why)})

    def lesion_addenda(self, lesion_id: str) -> list[Addendum]:
        return [each for each in self.addenda if each.lesion_id == lesion_id]

    @property
    def filing_status(self) -> Status:
        """The status for HL7 and FHIR, which have no status for a superseded result.

        A superseded result is sent as preliminary, so that no receiver files it as verified.
        """
        return Status.PRELIMINARY if self.superseded_by else self.report.status

    @property
    def updated_at(self) -> datetime:
        """When the revision was issued or its last addendum was entered, whichever is later."""
        times = (self.issued_at, *(each.created_at for each in self.addenda))
        return max(times).replace(microsecond=0)

    @property
    def is_amended(self) -> bool:
        """Whether histology has been entered since this revision was signed."""
        is_signed = self.filing_status is not Status.PRELIMINARY
        return is_signed and any(each.created_at > self.issued_at for each in self.addenda)

    @property
    def filing_id(self) -> UUID:
        """The id of this procedure in this patient's record.

        Revisions share the id, so each replaces the last. Moving the procedure to another patient
        changes the id, so that the new result does not overwrite the withdrawn one.
        """
        patient = self.filed_under or self.context.patient or Patient()
        return uuid5(UUID(self.procedure_id), json.dumps([patient.authority, patient.id]))

    @property
    def message_id(self) -> UUID:
        """The id of this revision or of its withdrawal. Sending it again keeps the same id."""
        issue: list[object] = [self.revision, self.context_number, self.is_withdrawn]
        if self.superseded_by:
            issue.append(self.superseded_by)
        if self.addenda:
            issue.append({"addenda": len(self.addenda)})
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
    """Twenty characters, the most that engines accept if they enforce HL7's field lengths."""
    return base64.b32encode(identifier.bytes).decode()[:20]
