"""Reads procedures as API resources: one by its id, or a page that matches a search."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import with_expression

from endoparse.context import Context
from endoparse_api.resources.deliveries import DeliveryState, FailingDelivery
from endoparse_api.resources.procedures import (
    Match,
    ProcedurePage,
    ProcedureResource,
    ProcedureSearch,
    State,
)
from endoparse_report.access import audit
from endoparse_report.clips.store import HAS_WAITING_CLIPS, fetch_ids_with_waiting_clips
from endoparse_report.delivery.holdings import parse_changes
from endoparse_report.delivery.outbox import UNFINISHED, WITHOUT_PAYLOAD
from endoparse_report.endoscopists.roster import names_endoscopist
from endoparse_report.paging import fetch_page
from endoparse_report.procedures.duplicates import DUPLICATE_OF
from endoparse_report.procedures.etags import context_etag, current_etag
from endoparse_report.procedures.search_text import folded_id, matches_text
from endoparse_report.procedures.store import has_id, performed_within
from endoparse_report.tables import DeliveryRow, ProcedureRow
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all

_LISTED = sa.select(ProcedureRow).options(with_expression(ProcedureRow.duplicate_of, DUPLICATE_OF))
_IS_FAILING = DeliveryRow.state.in_(UNFINISHED) & DeliveryRow.last_error.is_not(None)


def get_procedure(
    database: Database, procedure_id: str, *, as_created: bool = False
) -> ProcedureResource:
    query = _LISTED.where(has_id(procedure_id, as_created=as_created))
    with database.reading() as connection:
        found = _resources(connection, fetch_all(connection, query))
    if not found:
        raise no_such_procedure()
    return found[0]


def read_procedure(database: Database, procedure_id: str, actor: str) -> ProcedureResource:
    """Return the procedure, and record the read in the audit record."""
    found = get_procedure(database, procedure_id)
    audit.record_access(database, actor, audit.Action.READ, str(found.id))
    return found


def search(database: Database, wanted: ProcedureSearch, actor: str) -> ProcedurePage:
    with database.reading() as connection:
        query = _LISTED.where(*_conditions(connection, wanted))
        rows, token = fetch_page(connection, query, ProcedureRow.sequence, wanted)
        found = _resources(connection, rows)
    audit.record_access(database, actor, audit.Action.LIST, *(row.id for row in rows))
    return ProcedurePage(procedures=found, next_page_token=token)


def _conditions(
    connection: sa.Connection, wanted: ProcedureSearch
) -> Iterator[sa.ColumnElement[bool]]:
    columns = set(ProcedureRow.__table__.c.keys()) - {"endoscopist", "order_id"}
    exact = wanted.model_dump(include=columns, exclude_none=True)
    yield from (getattr(ProcedureRow, name) == value for name, value in exact.items())
    yield ProcedureRow.replaced_by.is_(None) & ProcedureRow.joined_into.is_(None)
    if wanted.order_id:
        # A DICOM header's order id becomes the accession number once the order is known.
        is_accession = ProcedureRow.folded_accession_number == folded_id(wanted.order_id)
        yield (ProcedureRow.order_id == wanted.order_id) | is_accession
    yield performed_within(wanted.performed_from, wanted.performed_before)
    if wanted.endoscopist:
        yield names_endoscopist(connection, wanted.endoscopist)
    if wanted.is_matched is not None:
        is_unmatched = ProcedureRow.match.in_([Match.NO_PATIENT_ID, Match.CONFLICT])
        is_waiting = is_unmatched & ~ProcedureRow.is_split & ProcedureRow.exclusion.is_(None)
        yield ProcedureRow.match == Match.MATCHED if wanted.is_matched else is_waiting
    failing = sa.select(DeliveryRow.procedure_id).where(_IS_FAILING)
    for is_wanted, condition in (
        (wanted.has_problem, ProcedureRow.problem.is_not(None)),
        (wanted.has_waiting_clips, HAS_WAITING_CLIPS),
        (wanted.is_excluded, ProcedureRow.exclusion.is_not(None)),
        (wanted.has_failing_delivery, ProcedureRow.id.in_(failing)),
    ):
        if is_wanted is not None:
            yield condition if is_wanted else ~condition
    if wanted.text:
        yield matches_text(ProcedureRow, wanted.text)


def _resources(
    connection: sa.Connection, rows: Sequence[ProcedureRow]
) -> tuple[ProcedureResource, ...]:
    ids = [row.id for row in rows]
    failing, parts = _failing_deliveries(connection, ids), _fetch_parts(connection, ids)
    waiting = fetch_ids_with_waiting_clips(connection, ids)
    return tuple(
        _resource(row, failing[row.id], parts[row.id], has_waiting_clips=row.id in waiting)
        for row in rows
    )


def _failing_deliveries(
    connection: sa.Connection, ids: Sequence[str]
) -> dict[str, list[FailingDelivery]]:
    query = WITHOUT_PAYLOAD.where(DeliveryRow.procedure_id.in_(ids), _IS_FAILING)
    found = defaultdict(list)
    for row in fetch_all(connection, query.order_by(DeliveryRow.sequence)):
        patient = Context.model_validate_json(row.context).patient
        if row.state == DeliveryState.TO_REMOVE:
            # After a merge, the PACS has the earlier objects under the former patient.
            patient = parse_changes(row).replaced[0].study.patient
        delivery = FailingDelivery(id=str(row.sequence), patient=patient, **row.as_dict())
        found[row.procedure_id].append(delivery)
    return found


def _fetch_parts(connection: sa.Connection, ids: Sequence[str]) -> dict[str | None, list[str]]:
    query = sa.select(ProcedureRow.split_from, ProcedureRow.id).where(
        ProcedureRow.split_from.in_(ids)
    )
    found: dict[str | None, list[str]] = defaultdict(list)
    for original_id, part_id in connection.execute(query.order_by(ProcedureRow.sequence)):
        found[original_id].append(part_id)
    return found


def _resource(
    row: ProcedureRow, failing: list[FailingDelivery], parts: list[str], *, has_waiting_clips: bool
) -> ProcedureResource:
    is_receiving = row.is_live and row.state == State.PROCESSING and row.run_number == 1
    since_seconds = row.progressed_epoch_seconds if is_receiving else None
    idle_seconds = max(0, time.time() - since_seconds) if since_seconds else None
    known = {
        "created_at": row.created_epoch_seconds,
        "progress": row.progress | {"idle_seconds": idle_seconds},
        "etag": current_etag(row),
        "context_etag": context_etag(row),
        "is_joined": bool(row.clips),
        "has_waiting_clips": has_waiting_clips,
        "split_into": parts,
        "failing_deliveries": failing,
    }
    return ProcedureResource.model_validate(row.as_dict() | row.fields | known)
