"""Stores and fetches the revisions of a report."""

import time
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import defer

from endoparse.cohort.facts import Facts
from endoparse.context import Context, Provider
from endoparse.dates import to_local
from endoparse.export.document import Document, WhyWithdrawn
from endoparse.histology import Addendum
from endoparse.models.bundle import served_name
from endoparse.report import Report, Status
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.revisions import PROCEDURE_STATEMENTS, Origin, Revision, Standing
from endoparse_api.v1.media_pb2 import ListPicturesRequest
from endoparse_api.v1.procedures_pb2 import ExportReportRequest, GetReportRequest
from endoparse_report.access.accounts import fetch_author_name, fetch_signer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.procedures.etags import current_etag, revision_etag
from endoparse_report.procedures.patient_history import filed_under, is_present_patient
from endoparse_report.procedures.store import (
    context_from_fields,
    fetch_procedure,
    parse_fields,
    stored_fields,
    update,
)
from endoparse_report.review.addenda import fetch_addenda
from endoparse_report.tables import ProcedureRow, RevisionRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all, fetch_first

_WITHOUT_REPORT = sa.select(RevisionRow).options(defer(RevisionRow.report, raiseload=True))


class StoredRevision(NamedTuple):
    revision: Revision
    run_number: int
    # The stored text. It is exported unchanged, as a later release would add fields to it.
    report_json: str
    # The context at the time of signing. For an unsigned revision, the present context.
    context: Context
    # All the addenda of the patient whom `context` names.
    addenda: tuple[Addendum, ...]
    signer: Provider | None

    @property
    def report(self) -> Report:
        return Report.model_validate_json(self.report_json)

    def as_issued(self, procedure: ProcedureRow) -> Document:
        """The document as it read while this revision was the procedure's report."""
        revision, report = self.revision, self.report
        lesion_ids = {each.id for each in report.statements.lesions}
        is_correction = revision.origin is Origin.CONTEXT and revision.signed_by
        return Document(
            report=report,
            context=self.context,
            filed_under=filed_under(procedure, self.context),
            context_number=procedure.context_number + procedure.reissue_number,
            procedure_id=procedure.id,
            revision=revision.number,
            issued_at=to_local(revision.created_at),
            signed_by=revision.signed_by,
            signer=self.signer,
            corrected_by=revision.author if is_correction else None,
            addenda=tuple(each for each in self.addenda if each.lesion_id in lesion_ids),
        )

    def for_download(self, procedure: ProcedureRow) -> Document:
        """The document for a download. It says so if the revision is superseded or withdrawn."""
        document = self.as_issued(procedure)
        if why := why_withdrawn(procedure, self.context):
            return document.withdrawn(why)
        if self.revision.standing in (Standing.SUPERSEDED, Standing.DISCARDED):
            return document.model_copy(update={"superseded_by": procedure.report_revision})
        return document


def add_revision(
    connection: sa.Connection,
    procedure_id: str,
    report: Report,
    run_number: int,
    origin: Origin,
    author: str | None,
    *,
    signed_by: str | None = None,
    signer: Provider | None = None,
    request_key: str | None = None,
) -> int:
    """Return the new revision's number. The caller must hold the procedure's lock.

    The author and a new signer are given as actors, and stored under the names that they have now.
    A signature that is carried over keeps the `signed_by` and `signer` that it had.
    """
    author = author and fetch_author_name(connection, author)
    if origin is Origin.SIGNATURE and signed_by:
        signer = fetch_signer(connection, signed_by)
        signed_by = author
    procedure = fetch_procedure(connection, procedure_id)
    # The number of a discarded draft is not used again, or its etag would become valid again.
    highest = sa.select(sa.func.max(RevisionRow.number)).filter_by(procedure_id=procedure.id)
    number = (connection.scalar(highest) or 0) + 1
    row = {
        "procedure_id": procedure.id,
        "number": number,
        "run_number": run_number,
        "origin": origin,
        "status": report.status,
        "author": author,
        "created_epoch_seconds": time.time(),
        "model": served_name(report.model.name, report.model.digest),
        "report": report.model_dump_json(),
        "signed_by": signed_by,
        "signer": signer and signer.model_dump(exclude_none=True),
        "signed_fields": procedure.fields if signed_by else None,
        "request_key": request_key,
    }
    connection.execute(sa.insert(RevisionRow), row)
    update(
        connection,
        procedure.id,
        latest_revision=number,
        revised_context_number=procedure.context_number,
    )
    is_draft = is_signed(procedure) and not signed_by and origin is not Origin.WITHDRAWAL
    if not is_draft:
        stated = report.statements.model_dump(include=set(PROCEDURE_STATEMENTS))
        update(
            connection,
            procedure.id,
            report_revision=number,
            report_status=report.status,
            problem=report.problem,
            facts=_facts_json(connection, procedure, report),
            fields=stored_fields(parse_fields(procedure).model_copy(update=stated)),
        )
    return number


def refresh_facts(connection: sa.Connection, procedure_id: str) -> None:
    """Store the facts for the indicators again, after the procedure's addenda have changed."""
    procedure = fetch_procedure(connection, procedure_id)
    if procedure.report_revision:
        report = fetch_revision(connection, procedure, None).report
        update(connection, procedure.id, facts=_facts_json(connection, procedure, report))


def _facts_json(connection: sa.Connection, procedure: ProcedureRow, report: Report) -> str:
    return Facts.from_report(report, fetch_addenda(connection, procedure)).model_dump_json()


def withdraw_signature(connection: sa.Connection, procedure_id: str, actor: str) -> None:
    """If the report is signed, make an unsigned copy of the latest revision the report."""
    procedure = fetch_procedure(connection, procedure_id)
    if is_signed(procedure):
        latest = fetch_revision(connection, procedure, procedure.latest_revision)
        report = latest.report.model_copy(update={"status": Status.PRELIMINARY})
        add_revision(connection, procedure.id, report, latest.run_number, Origin.WITHDRAWAL, actor)


def correct_signed(connection: sa.Connection, procedure_id: str, actor: str) -> None:
    """If the report is signed, issue it again under its signature with the present context."""
    procedure = fetch_procedure(connection, procedure_id)
    if not is_signed(procedure):
        return
    signed = fetch_revision(connection, procedure, None)
    add_revision(
        connection,
        procedure.id,
        signed.report.model_copy(update={"status": Status.CORRECTED}),
        signed.run_number,
        Origin.CONTEXT,
        actor,
        signed_by=signed.revision.signed_by,
        signer=signed.signer,
    )
    # A draft that was waiting has to stay the latest revision, or its statements would be lost.
    if has_draft(procedure):
        draft = fetch_revision(connection, procedure, procedure.latest_revision)
        origin, author = draft.revision.origin, draft.revision.author
        add_revision(connection, procedure.id, draft.report, draft.run_number, origin, author)


def discard_drafts(connection: sa.Connection, procedure: ProcedureRow) -> None:
    drafts = sa.update(RevisionRow).filter_by(procedure_id=procedure.id)
    drafts = drafts.where(RevisionRow.number > procedure.report_revision)
    connection.execute(drafts.values(is_discarded=True))
    update(connection, procedure.id, latest_revision=procedure.report_revision)


def is_signed(procedure: ProcedureRow) -> bool:
    return procedure.report_status in (Status.FINAL, Status.CORRECTED)


def has_draft(procedure: ProcedureRow) -> bool:
    return procedure.latest_revision != procedure.report_revision


def fetch_revision(
    connection: sa.Connection, procedure: ProcedureRow, number: int | None
) -> StoredRevision:
    """Fetch a revision. If `number` is None, fetch the one that is the procedure's report."""
    if procedure.report_revision is None:
        why = f": {procedure.error['message']}" if procedure.error else " yet"
        raise ApiError(ErrorReason.REPORT_NOT_READY, f"the procedure has no report{why}")
    number = procedure.report_revision if number is None else number
    query = sa.select(RevisionRow).filter_by(procedure_id=procedure.id, number=number)
    if (row := fetch_first(connection, query)) is None:
        raise ApiError(ErrorReason.NOT_FOUND, "there is no such revision")
    context = _context(procedure, row)
    addenda = fetch_addenda(connection, procedure, context)
    signer = Provider.model_validate(row.signer) if row.signer else None
    revision = _revision(procedure, row)
    return StoredRevision(revision, row.run_number, row.report, context, addenda, signer)


def find_revision_by_key(
    connection: sa.Connection, procedure: ProcedureRow, request_key: str | None
) -> Revision | None:
    query = _WITHOUT_REPORT.filter_by(procedure_id=procedure.id, request_key=request_key)
    row = fetch_first(connection, query) if request_key else None
    return _revision(procedure, row) if row else None


def read_revision(
    database: Database,
    request: GetReportRequest | ExportReportRequest | ListPicturesRequest,
    actor: str,
) -> tuple[ProcedureRow, StoredRevision]:
    """Return the procedure and the requested revision, and record the read in the audit record."""
    with database.reading() as connection:
        row = fetch_procedure(connection, request.procedure_id)
        stored = fetch_revision(
            connection, row, request.revision if request.HasField("revision") else None
        )
    record_access(database, actor, Action.READ_REPORT, row.id)
    return row, stored


def list_revisions(connection: sa.Connection, procedure: ProcedureRow) -> tuple[Revision, ...]:
    """List all but the discarded drafts. The last in the list is the latest revision."""
    query = _WITHOUT_REPORT.filter_by(procedure_id=procedure.id, is_discarded=False)
    rows = fetch_all(connection, query.order_by(RevisionRow.number))
    return tuple(_revision(procedure, row) for row in rows)


def _revision(procedure: ProcedureRow, row: RevisionRow) -> Revision:
    is_latest = row.number == procedure.latest_revision
    return Revision(
        created_at=row.created_epoch_seconds,
        etag=current_etag(procedure) if is_latest else revision_etag(row.number),
        standing=_standing(procedure, row),
        **row.as_dict(),
    )


def _context(procedure: ProcedureRow, row: RevisionRow) -> Context:
    return context_from_fields(row.signed_fields or procedure.fields)


def _standing(procedure: ProcedureRow, row: RevisionRow) -> Standing:
    if row.is_discarded:
        return Standing.DISCARDED
    if why_withdrawn(procedure, _context(procedure, row)):
        return Standing.WITHDRAWN
    if row.number == procedure.report_revision:
        return Standing.CURRENT
    is_draft = row.number > (procedure.report_revision or 0)
    return Standing.DRAFT if is_draft else Standing.SUPERSEDED


def why_withdrawn(procedure: ProcedureRow, context: Context) -> WhyWithdrawn | None:
    """Return why every revision with this context is withdrawn, or None if they are valid."""
    if not is_present_patient(procedure, context):
        return WhyWithdrawn.WRONG_PATIENT
    if procedure.is_split:
        return WhyWithdrawn.SPLIT
    return WhyWithdrawn.EXCLUDED if procedure.exclusion else None
