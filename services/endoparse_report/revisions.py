"""Storing a report's revisions, and finding them."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse.cohort.facts import Facts
from endoparse.context import Context
from endoparse.export.document import Document
from endoparse.models.bundle import served_name
from endoparse.report import Report, Status
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import Origin, Revision
from endoparse_api.v1.media_pb2 import ListPicturesRequest
from endoparse_api.v1.procedures_pb2 import ExportReportRequest, GetReportRequest
from endoparse_report.audit import Action, record_access
from endoparse_report.procedures import row_of, update
from endoparse_report.tables import revisions
from endoparse_runtime.database import Database


class StoredRevision(NamedTuple):
    revision: Revision
    run_number: int
    # As it was written. A later release would add fields if it wrote the report again.
    report_json: str

    @property
    def report(self) -> Report:
        return Report.model_validate_json(self.report_json)

    def document(
        self,
        procedure_id: str,
        context: Context,
        context_number: int,
        *,
        is_withdrawn: bool = False,
    ) -> Document:
        is_signature = self.revision.origin is Origin.SIGNATURE
        return Document(
            report=self.report,
            context=context,
            context_number=context_number,
            procedure_id=procedure_id,
            revision=self.revision.number,
            issued_at=self.revision.created_at.replace(microsecond=0),
            signed_by=self.revision.author if is_signature else None,
            is_withdrawn=is_withdrawn,
        )


def add_revision(
    connection: sa.Connection,
    procedure: sa.Row[Any],
    report: Report,
    run_number: int,
    origin: Origin,
    author: str | None,
) -> Revision:
    """The caller holds the procedure's lock."""
    number = (procedure.latest_revision or 0) + 1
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
    }
    connection.execute(revisions.insert(), row)
    update(connection, procedure.id, latest_revision=number)
    # Only a signature displaces a signed report.
    if report.status is not Status.PRELIMINARY or not is_signed(procedure):
        facts = Facts.of(report).model_dump_json()
        update(
            connection,
            procedure.id,
            report_revision=number,
            report_status=report.status,
            facts=facts,
        )
    return _revision(row)


def is_signed(procedure: sa.Row[Any]) -> bool:
    return procedure.report_status in (Status.FINAL, Status.CORRECTED)


def revision_of(
    connection: sa.Connection, procedure: sa.Row[Any], number: int | None
) -> StoredRevision:
    """With no number, the one that is the procedure's report."""
    if procedure.report_revision is None:
        why = f": {procedure.error['message']}" if procedure.error else " yet"
        raise ApiError(ErrorReason.REPORT_NOT_READY, f"the procedure has no report{why}")
    number = procedure.report_revision if number is None else number
    query = revisions.select().filter_by(procedure_id=procedure.id, number=number)
    if (row := connection.execute(query).first()) is None:
        raise ApiError(ErrorReason.NOT_FOUND, "there is no such revision")
    return StoredRevision(_revision(row._asdict()), row.run_number, row.report)


def read_revision(
    database: Database,
    request: GetReportRequest | ExportReportRequest | ListPicturesRequest,
    actor: str,
) -> tuple[sa.Row[Any], StoredRevision]:
    """The procedure and the revision that a caller asks for, with the audit record of that."""
    with database.reading() as connection:
        row = row_of(connection, request.procedure_id)
        stored = revision_of(
            connection, row, request.revision if request.HasField("revision") else None
        )
    record_access(database, actor, Action.READ_REPORT, row.id)
    return row, stored


def revisions_of(connection: sa.Connection, procedure_id: str) -> tuple[Revision, ...]:
    query = sa.select(*(column for column in revisions.c if column.name != "report"))
    query = query.filter_by(procedure_id=procedure_id).order_by(revisions.c.number)
    return tuple(_revision(row._asdict()) for row in connection.execute(query))


def _revision(row: dict[str, Any]) -> Revision:
    return Revision(created_at=row["created_epoch_seconds"], etag=f"r{row['number']}", **row)
