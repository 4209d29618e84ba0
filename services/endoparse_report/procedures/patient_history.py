"""The ids that a procedure's patient had before a merge, and the studies that a move left.

A merge changes the id and keeps the person. What was signed or sent under the former id therefore
stays valid, and a correction must replace it in the receiver's records.
"""

from typing import Any

from endoparse.context import Context, Patient
from endoparse.record import Record
from endoparse_report.procedures.store import is_same_patient, parse_context
from endoparse_report.tables import ProcedureRow


class _Filing(Record):
    patient: Patient
    filed_under: Patient


class _History(Record):
    # The present patient's former ids. A move to another patient empties this.
    former: tuple[Patient, ...] = ()
    # This outlasts a move, because a withdrawal must name the result that it withdraws.
    filings: tuple[_Filing, ...] = ()
    # Each patient whom a move left, with the study UID and accession number first given for them.
    left_studies: tuple[Context, ...] = ()


def identity(patient: Patient | None) -> Patient:
    """The patient's id and authority alone."""
    return Patient(id=patient.id, authority=patient.authority) if patient else Patient()


def is_present_patient(row: ProcedureRow, context: Context) -> bool:
    """Whether the context names the procedure's patient, by the present id or a former one."""
    if is_same_patient(context, parse_context(row)):
        return True
    return identity(context.patient) in _parse(row).former


def filed_under(row: ProcedureRow, context: Context) -> Patient:
    """The id that the context's patient had first. The ids of the results are made from it."""
    patient = identity(context.patient)
    filings = (each.filed_under for each in _parse(row).filings if each.patient == patient)
    return next(filings, patient)


def history_after_merge(row: ProcedureRow, new: Context) -> dict[str, Any]:
    history, old = _parse(row), parse_context(row)
    filing = _Filing(patient=identity(new.patient), filed_under=filed_under(row, old))
    former = (*history.former, identity(old.patient))
    changes = {"former": former, "filings": (filing, *history.filings)}
    return history.model_copy(update=changes).model_dump(mode="json")


def history_after_move(row: ProcedureRow) -> dict[str, Any] | None:
    old, history = parse_context(row), _parse(row)
    left = history.left_studies
    numbers = {
        "study_instance_uid": old.study_instance_uid,
        "accession_number": old.accession_number or old.order_id,
    }
    first_given = {
        name: value
        for name, value in numbers.items()
        if value and all(getattr(each, name) != value for each in left)
    }
    if old.patient_id and first_given:
        left += (Context(patient=identity(old.patient), **first_given),)
    history = history.model_copy(update={"former": (), "left_studies": left})
    return history.model_dump(mode="json", exclude_defaults=True) or None


def left_studies(row: ProcedureRow) -> tuple[Context, ...]:
    return _parse(row).left_studies


def _parse(row: ProcedureRow) -> _History:
    return _History.model_validate(row.patient_history or {})
