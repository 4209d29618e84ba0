"""SQL expressions for which procedures are exams, and which copy of a recording counts.

These are computed on each read and never stored. When the copy that counts is erased, another copy
therefore counts at once.
"""

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from endoparse.report import Status
from endoparse_api.errors import ErrorReason
from endoparse_api.resources.procedures import Match
from endoparse_report.tables import ProcedureRow

_this, _other = ProcedureRow, aliased(ProcedureRow, name="other")

_had_no_frames = sa.func.coalesce(_this.error["reason"].as_string(), "") == ErrorReason.NO_FRAMES
_has_recording = (_this.run_number > 0) & ~_this.is_split & ~_had_no_frames
IS_EXAM = _has_recording & _this.exclusion.is_(None) & ~_this.is_held
# The procedure would be an exam if a reviewer had not excluded it.
IS_EXCLUDED = _has_recording & _this.exclusion.is_not(None) & _this.joined_into.is_(None)


def _is_one_exam(table: type[ProcedureRow]) -> sa.ColumnElement[bool]:
    """A recording of two exams may be sent again as two ranges, and those are not duplicates."""
    return table.problem.is_(None) & ~table.is_split & table.exclusion.is_(None)


def _covers_middle(one: type[ProcedureRow], other: type[ProcedureRow]) -> sa.ColumnElement[bool]:
    """Whether the time range of `one` contains the midpoint of the range of `other`."""
    middle_seconds = (other.start_seconds + other.end_seconds) / 2
    return middle_seconds.between(one.start_seconds, one.end_seconds)


def _precedence(table: type[ProcedureRow]) -> tuple[sa.SQLColumnExpression[int], ...]:
    """The sort key of copies. The first one counts: signed, or else matched, or else the oldest."""
    return (
        sa.case((table.report_status == Status.PRELIMINARY, 1), else_=0),
        sa.case((table.match == Match.MATCHED, 0), else_=1),
        table.sequence,
    )


_COPIES = sa.select(_other.id).where(
    _other.recording_sha256 == _this.recording_sha256,
    _other.id != _this.id,
    _is_one_exam(_this),
    _is_one_exam(_other),
    _covers_middle(_this, _other) | _covers_middle(_other, _this),
)
_COPIES = _COPIES.order_by(*_precedence(_other)).limit(1)
_PRECEDES = sa.tuple_(*_precedence(_other)) < sa.tuple_(*_precedence(_this))

DUPLICATE_OF = _COPIES.where(_PRECEDES).scalar_subquery().label("duplicate_of")


def _authority(table: type[ProcedureRow]) -> sa.ColumnElement[str]:
    return sa.func.coalesce(table.fields[("patient", "authority")].as_string(), "")


_IS_SAME_PATIENT = (_other.patient_id == _this.patient_id) & (
    _authority(_other) == _authority(_this)
)


def is_duplicate_for_its_patient(connection: sa.Connection, procedure_id: str) -> bool:
    """Whether a copy that takes precedence is filed under the same patient."""
    return _matched_copy(connection, procedure_id, _PRECEDES & _IS_SAME_PATIENT) is not None


def copy_under_another_patient(connection: sa.Connection, procedure_id: str) -> str | None:
    return _matched_copy(connection, procedure_id, ~_IS_SAME_PATIENT)


def _matched_copy(
    connection: sa.Connection, procedure_id: str, condition: sa.ColumnElement[bool]
) -> str | None:
    query = _COPIES.where(_this.id == procedure_id, _other.match == Match.MATCHED, condition)
    return connection.scalar(query)
