"""Says who a patient id is now, after the hospital's updates and merges."""

from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context, Patient
from endoparse_report.tables import PatientRow
from endoparse_runtime.persistence.rows import fetch_all


def is_same_record(one: Patient, other: Patient) -> bool:
    """Whether the two are one record of one hospital.

    Two hospitals can issue the same id. If only one side names its authority, the birth dates have
    to show that the id is the same person's.
    """
    if one.id != other.id or one.authority == other.authority:
        return one.id == other.id
    is_born_alike = one.birth_date is not None and one.birth_date == other.birth_date
    return is_born_alike and None in (one.authority, other.authority)


def overlaid(old: Patient, new: Patient) -> Patient:
    return old.model_copy(update=new.model_dump(exclude_none=True))


def parse_patient(row: PatientRow) -> Patient:
    return Patient.model_validate(row.patient)


def is_merged_away(row: PatientRow) -> bool:
    patient = parse_patient(row)
    return (row.id, row.authority) != (patient.id, patient.authority or "")


def find_patient_row(connection: sa.Connection, patient: Patient | None) -> PatientRow | None:
    """The latest update or merge of this patient's id."""
    if not (patient and patient.id):
        return None
    rows: Sequence[PatientRow] = fetch_all(
        connection, sa.select(PatientRow).filter_by(id=patient.id)
    )
    exact = [row for row in rows if row.authority == (patient.authority or "")]
    fitting = exact or [row for row in rows if is_same_record(_keyed_patient(row), patient)]
    return fitting[0] if len(fitting) == 1 else None


def with_present_id(connection: sa.Connection, context: Context) -> tuple[Context, str | None]:
    """The context under the patient who remains after a merge, and the source of that merge."""
    row = find_patient_row(connection, context.patient)
    if not (context.patient and row and is_merged_away(row)):
        return context, None
    patient = merged_into(context.patient, parse_patient(row))
    return context.model_copy(update={"patient": patient}), row.source


def forget_merge(connection: sa.Connection, former: Patient | None) -> None:
    if row := find_patient_row(connection, former):
        connection.execute(sa.delete(PatientRow).filter_by(id=row.id, authority=row.authority))


def merged_into(former: Patient, remaining: Patient) -> Patient:
    """The former id's authority must not stay, even if the remaining id has none."""
    return overlaid(former, remaining).model_copy(update={"authority": remaining.authority})


def _keyed_patient(row: PatientRow) -> Patient:
    return parse_patient(row).model_copy(update={"id": row.id, "authority": row.authority or None})
