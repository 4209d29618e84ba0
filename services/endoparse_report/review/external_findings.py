"""Stores the findings that other systems suggest. They are kept apart from every report."""

import json
from uuid import UUID, uuid5

import sqlalchemy as sa

from endoparse.phases import Phase, find_phase
from endoparse.report import Report
from endoparse.timeline.spans import Span
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.external_findings import (
    MAX_EXTERNAL_FINDINGS,
    Detection,
    ExternalFinding,
    ExternalFindings,
    FindingState,
    NewExternalFindings,
)
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.procedures.store import ProcedureStore, fetch_procedure, require_unsplit
from endoparse_report.review.revisions import fetch_revision
from endoparse_report.tables import ExternalFindingRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all, fetch_first


class ExternalFindingStore:
    def __init__(self, store: ProcedureStore) -> None:
        self._store, self._database = store, store.database

    def post(self, procedure_id: str, new: NewExternalFindings, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_unsplit(row)
            posted = {_finding_id(row.id, new.system, each): each for each in new.findings}
            own = ExternalFindingRow.procedure_id == row.id
            stored = set(connection.scalars(sa.select(ExternalFindingRow.id).where(own)))
            if len(stored | posted.keys()) > MAX_EXTERNAL_FINDINGS:
                message = (
                    f"a procedure holds at most {MAX_EXTERNAL_FINDINGS} external findings; "
                    "post one for each lesion, and not for each frame"
                )
                raise ApiError(ErrorReason.OVER_LIMIT, message)
            for finding_id, each in posted.items():
                values = {"at_seconds": each.at_seconds, "detection": each.model_dump_json()}
                if finding_id in stored:
                    connection.execute(_update(row.id, finding_id), values)
                else:
                    key = {"procedure_id": row.id, "id": finding_id, "system": new.system}
                    connection.execute(sa.insert(ExternalFindingRow), key | values)
        # A live detector posts often, and each call would otherwise make an audit record.
        audit.record_access(self._database, actor, audit.Action.POST_FINDINGS, row.id)

    def read(self, procedure_id: str, actor: str) -> ExternalFindings:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            in_order = (ExternalFindingRow.at_seconds, ExternalFindingRow.id)
            stored = fetch_all(connection, _select(row.id).order_by(*in_order))
            report = _latest_report(connection, row) if stored else None
        audit.record_access(self._database, actor, audit.Action.READ_REPORT, row.id)
        return ExternalFindings(findings=tuple(_resource(each, report) for each in stored))

    def set_dismissed(
        self, procedure_id: str, finding_id: str, actor: str, *, is_dismissed: bool
    ) -> ExternalFinding:
        with self._store.lock(procedure_id) as (connection, row):
            this = _select(row.id).filter_by(id=finding_id)
            if not finding_id.isprintable() or (stored := fetch_first(connection, this)) is None:
                raise ApiError(ErrorReason.NOT_FOUND, "there is no such finding")
            report = _latest_report(connection, row)
            if is_dismissed and _resource(stored, report).state is FindingState.CONFIRMED:
                message = "the finding is a lesion in the report; remove that lesion first"
                raise ApiError(ErrorReason.WRONG_STATE, message)
            if is_dismissed != bool(stored.dismissed_by):
                name = fetch_author_name(connection, actor)
                values = {"dismissed_by": name if is_dismissed else None}
                connection.execute(_update(row.id, finding_id), values)
                action = (
                    audit.Action.DISMISS_FINDING if is_dismissed else audit.Action.RESTORE_FINDING
                )
                audit.record(connection, actor, action, row.id)
            (changed,) = fetch_all(connection, this)
            return _resource(changed, report)


def copy_external_findings(connection: sa.Connection, from_id: str, to_id: str, span: Span) -> None:
    """Copy the findings within `span`. They keep their ids, so that lesions still confirm them."""
    at_seconds = ExternalFindingRow.at_seconds
    within = _select(from_id).where(at_seconds >= span.start_seconds, at_seconds < span.end_seconds)
    if copies := [e.as_dict() | {"procedure_id": to_id} for e in fetch_all(connection, within)]:
        connection.execute(sa.insert(ExternalFindingRow), copies)


def _finding_id(procedure_id: str, system: str, detection: Detection) -> str:
    """The same for each post of a finding. Without a key, a finding is known by its content."""
    identity = detection.key or detection.model_dump(mode="json", exclude_defaults=True)
    return str(uuid5(UUID(procedure_id), json.dumps([system, identity])))


def _select(procedure_id: str) -> sa.Select[ExternalFindingRow]:
    return sa.select(ExternalFindingRow).filter_by(procedure_id=procedure_id)


def _update(procedure_id: str, finding_id: str) -> sa.Update:
    return sa.update(ExternalFindingRow).filter_by(procedure_id=procedure_id, id=finding_id)


def _latest_report(connection: sa.Connection, row: ProcedureRow) -> Report | None:
    if not row.latest_revision:
        return None
    return fetch_revision(connection, row, row.latest_revision).report


def _resource(row: ExternalFindingRow, report: Report | None) -> ExternalFinding:
    state = FindingState.DISMISSED if row.dismissed_by else FindingState.SUGGESTED
    if report and any(lesion.id == row.id for lesion in report.statements.lesions):
        state = FindingState.CONFIRMED
    return ExternalFinding(
        **json.loads(row.detection),
        id=row.id,
        system=row.system,
        phase=find_phase(report, row.at_seconds) if report else Phase.UNKNOWN,
        state=state,
        dismissed_by=row.dismissed_by,
    )
