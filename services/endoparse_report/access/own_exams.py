"""Limits a caller with the role `read_own` to their own exams, before any servicer runs.

Such a caller is refused every method that is not listed here, so a new method shows them nothing
until someone decides what they may see of it.
"""

import logging
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import Message

from endoparse.context import Context
from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import Match
from endoparse_api.resources.quality import QualityFormat
from endoparse_api.v1.clips_pb2 import WaitingClips
from endoparse_api.v1.endoscopists_pb2 import Roster
from endoparse_api.v1.procedures_pb2 import ListProceduresResponse, Procedure, UpdateContextRequest
from endoparse_report.access.accounts import find_endoscopist_id, remember_person
from endoparse_report.endoscopists.roster import (
    fetch_endoscopists,
    find_endoscopist,
    names_endoscopist,
)
from endoparse_report.procedures.store import fetch_procedure, parse_context
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.procedure_ids import parse_procedure_id
from endoparse_runtime.rpc.caller import Caller, ResponseFilter, not_for_limited_callers

# The request's `procedure_id` must be one of the caller's exams. Excluding and splitting are left
# out, because they would take an exam out of the caller's own figures.
_ABOUT_ONE_EXAM = {
    *("GetProcedure", "GetWaitingClips", "WatchProcedure", "ReanalyzeProcedure", "UpdateContext"),
    *("GetReport", "ExportReport", "ListRevisions"),
    *("PreviewReport", "EditReport", "SignReport", "DiscardDraft"),
    *("GetStatements", "UpdateStatements", "ListAddenda", "AddHistology"),
    *("ListExternalFindings", "DismissExternalFinding", "RestoreExternalFinding"),
    *("ListPictures", "ListThumbnails", "GetClip", "GetRedactedVideo"),
    *("GetWholeClip", "GetWholeVideo", "GetFeatures", "GetWholeFeatures", "GetBackfill"),
}
# The request's `endoscopist` filter is set to the caller.
_ABOUT_MANY_EXAMS = {
    "ListProcedures",
    *("GetQuality", "GetQualitySummary", "ListQualityExams", "ExportQuality"),
}
_ABOUT_NO_EXAM = {"ListModels", "ListEndoscopists"}
# The feedback page is left out, because it compares an endoscopist with their colleagues.
_OWN_EXPORTS = (QualityFormat.FIGURES_CSV, QualityFormat.EXAMS_CSV, QualityFormat.SUMMARY_HTML)
# Any other field could hand the exam to a colleague, or fetch another patient's order.
_OWN_CONTEXT_FIELDS = {"indication", "indication_category", "intended_extent", "age_years"}

_log = logging.getLogger(__name__)


def admit(database: Database, method: str, caller: Caller, request: Any) -> ResponseFilter | None:
    """The report service's `Admission`."""
    remember_person(database, caller)
    if not caller.is_limited_to_own_exams:
        return None
    try:
        return _admit_limited(_OwnExams(database, caller.actor), method, request)
    except ApiError:
        _log.warning("refused %s to %s", method, caller.actor)
        raise


class _OwnExams:
    def __init__(self, database: Database, actor: str) -> None:
        self._database, self._actor = database, actor

    def require(self, procedure_id: str) -> None:
        """A colleague's exam gets the same answer as one that does not exist."""
        if not self._select_own([parse_procedure_id(procedure_id)]):
            raise no_such_procedure()

    def narrow_query(self, request: Any) -> None:
        with self._database.reading() as connection:
            own_id = self._endoscopist_id(connection)
            if request.endoscopist and request.endoscopist != own_id:
                people = fetch_endoscopists(connection)
                asked = find_endoscopist(people, request.endoscopist)
                if asked is None or asked is not people.get(own_id):
                    raise not_for_limited_callers()
        request.endoscopist = own_id

    def check_context_change(self, request: UpdateContextRequest) -> None:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, request.procedure_id)
        old, new = parse_context(row), to_record(request.context, Context)
        masked = {path.partition(".")[0] for path in request.update_mask.paths}
        names = masked if request.HasField("update_mask") else set(Context.model_fields)
        fixed = names - _OWN_CONTEXT_FIELDS
        is_changed = any(getattr(old, name, None) != getattr(new, name, None) for name in fixed)
        # Stating the same patient again would settle a conflict.
        if is_changed or (fixed and row.match == Match.CONFLICT):
            message = (
                "with the role read_own you can change only the indication, the intended extent "
                "and the age; ask someone who matches exams to change the rest"
            )
            raise ApiError(ErrorReason.PERMISSION_DENIED, message)

    def filter_response(self, response: Message) -> None:
        match response:
            case Procedure():
                self._hide_links([response])
            case ListProceduresResponse(procedures=procedures):
                own = self._select_own([each.id for each in procedures])
                _keep_only(procedures, [each for each in procedures if each.id in own])
                self._hide_links(list(procedures))
            case WaitingClips(questions=questions):
                own = self._select_own([each.other_id for each in questions])
                _keep_only(questions, [each for each in questions if each.other_id in own])
            case Roster(endoscopists=people):
                with self._database.reading() as connection:
                    own_id = self._endoscopist_id(connection)
                _keep_only(people, [p for p in people if own_id in (s.id for s in p.spellings)])
                response.ClearField("likely_matches")

    def _hide_links(self, procedures: list[Procedure]) -> None:
        """Clear each field, such as `duplicate_of`, that holds the id of someone else's exam."""
        fields = [
            (procedure, field.name, set(value) if field.is_repeated else {value})
            for procedure in procedures
            for field, value in procedure.ListFields()
            if field.type == field.TYPE_STRING
        ]
        texts = {text for _, _, values in fields for text in values}
        with self._database.reading() as connection:
            query = sa.select(ProcedureRow.id).where(ProcedureRow.id.in_(texts))
            linked = list(connection.scalars(query))
        hidden = set(linked) - self._select_own(linked)
        for procedure, name, values in fields:
            if values & hidden:
                procedure.ClearField(name)  # type: ignore[arg-type]

    def _select_own(self, procedure_ids: list[str]) -> set[str]:
        """A recording that has been split is nobody's own, because it holds several exams."""
        with self._database.reading() as connection:
            query = sa.select(ProcedureRow.id).where(
                ProcedureRow.id.in_(set(procedure_ids)),
                names_endoscopist(connection, self._endoscopist_id(connection)),
                ~ProcedureRow.is_split,
            )
            return set(connection.scalars(query))

    def _endoscopist_id(self, connection: sa.Connection) -> str:
        if (found := find_endoscopist_id(connection, self._actor)) is None:
            message = "your account is not linked to an endoscopist; ask an admin to link it"
            raise ApiError(ErrorReason.PERMISSION_DENIED, message)
        return found


def _admit_limited(own: _OwnExams, method: str, request: Any) -> ResponseFilter:
    if method in _ABOUT_ONE_EXAM:
        own.require(request.procedure_id)
    elif method in _ABOUT_MANY_EXAMS:
        own.narrow_query(request)
    elif method not in _ABOUT_NO_EXAM:
        raise not_for_limited_callers()
    if method == "UpdateContext":
        own.check_context_change(request)
    if method == "ExportQuality" and request.format not in _OWN_EXPORTS:
        raise not_for_limited_callers()

    def filter_response(response: Message) -> None:
        # A stream ends when its exam is given to another endoscopist.
        if method in _ABOUT_ONE_EXAM:
            own.require(request.procedure_id)
        own.filter_response(response)

    return filter_response


def _keep_only(repeated_field: Any, kept: list[Any]) -> None:
    for index in reversed(range(len(repeated_field))):
        if repeated_field[index] not in kept:
            del repeated_field[index]
