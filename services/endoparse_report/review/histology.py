"""Adds histology to a procedure's lesions. No revision changes, whether it is signed or not."""

from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from endoparse import dates
from endoparse.histology import Addendum, latest_addenda
from endoparse.timeline.clinical import Lesion
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.histology import (
    Addenda,
    AddendumResource,
    AddendumStanding,
    HistologyResult,
)
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    fetch_procedure,
    parse_context,
    require_included,
    require_unsplit,
)
from endoparse_report.review.addenda import belongs_to, fetch_addenda, fetch_addendum_rows
from endoparse_report.review.early_statements import fetch_current_statements
from endoparse_report.review.revisions import fetch_revision, has_draft, refresh_facts
from endoparse_report.tables import AddendumRow, ProcedureRow

# Corrections are rare. The limit stops a faulty program from growing a procedure without end.
_MAX_ADDENDA = 1000


class HistologyStore:
    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._database, self._outbox = store, store.database, outbox

    def add(
        self, procedure_id: str, results: Sequence[HistologyResult], etag: str | None, actor: str
    ) -> Addenda:
        """Store the results that differ from their lesions' last, and return all the addenda."""
        with self._store.lock(procedure_id) as (connection, row):
            last = latest_addenda(fetch_addenda(connection, row))
            new = [each for each in results if _differs(each, last.get(each.lesion_id))]
            if new:
                require_current_etag(row, etag, or_context_etag=True)
                _require_last_seen(connection, row, new)
                require_unsplit(row)
                require_included(row)
                _check_lesions(new, _fetch_lesions(connection, row))
                _insert(connection, row.id, new, fetch_author_name(connection, actor))
                audit.record(connection, actor, audit.Action.ADD_HISTOLOGY, row.id)
                refresh_facts(connection, row.id)
                self._outbox.reconcile(connection, row.id)
        return self.read(procedure_id, actor)

    def read(self, procedure_id: str, actor: str) -> Addenda:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            stored = fetch_addendum_rows(connection, row.id)
            lesions = _fetch_lesions(connection, row) if stored else {}
        audit.record_access(self._database, actor, audit.Action.READ_REPORT, row.id)
        addenda = {each.number: Addendum.model_validate_json(each.addendum) for each in stored}
        own = [each.number for each in stored if belongs_to(each, row, parse_context(row))]
        last_numbers = {addenda[number].lesion_id: number for number in own}

        def find_standing(number: int, lesion_id: str) -> AddendumStanding:
            if number not in own:
                return AddendumStanding.OTHER_PATIENT
            if number != last_numbers[lesion_id]:
                return AddendumStanding.SUPERSEDED
            is_listed = lesion_id in lesions
            return AddendumStanding.CURRENT if is_listed else AddendumStanding.LESION_REMOVED

        resources = (
            AddendumResource(**dict(each), number=n, standing=find_standing(n, each.lesion_id))
            for n, each in addenda.items()
        )
        return Addenda(addenda=tuple(resources))


def _differs(result: HistologyResult, last: Addendum | None) -> bool:
    if result.histology is None:
        return last is not None and last.histology is not None
    return last is None or (last.histology, last.text) != (result.histology, result.text or None)


def _require_last_seen(
    connection: sa.Connection, row: ProcedureRow, results: Sequence[HistologyResult]
) -> None:
    """The etag does not cover addenda, so a colleague's result could be replaced unseen."""
    stored = {
        each.number: Addendum.model_validate_json(each.addendum)
        for each in fetch_addendum_rows(connection, row.id)
        if belongs_to(each, row, parse_context(row))
    }
    last_numbers = {each.lesion_id: number for number, each in stored.items()}
    for result in results:
        number = last_numbers.get(result.lesion_id, 0)
        if result.replaces not in (None, number):
            who = stored[number].author if number else "someone"
            message = f"nothing was stored, because {who} has just changed this lesion's histology"
            raise ApiError(ErrorReason.STALE_REVISION, message)


def _fetch_lesions(connection: sa.Connection, row: ProcedureRow) -> dict[str, Lesion]:
    """The lesions of the report, and of any draft that follows it."""
    lesions = fetch_current_statements(connection, row).statements.lesions
    if has_draft(row):
        lesions = (*fetch_revision(connection, row, None).report.statements.lesions, *lesions)
    return {each.id: each for each in lesions}


def _check_lesions(results: Sequence[HistologyResult], lesions: dict[str, Lesion]) -> None:
    for result in filter(lambda each: each.histology, results):
        if (lesion := lesions.get(result.lesion_id)) is None:
            message = "lesion_id: the report has no such lesion; state the lesion first"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        if not lesion.is_taken:
            message = "lesion_id: a polyp that was left in place has no histology"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)


def _insert(
    connection: sa.Connection, procedure_id: str, results: Sequence[HistologyResult], author: str
) -> None:
    highest = sa.select(sa.func.max(AddendumRow.number)).filter_by(procedure_id=procedure_id)
    count, now = connection.scalar(highest) or 0, dates.to_local(datetime.now(UTC))
    if count + len(results) > _MAX_ADDENDA:
        raise ApiError(ErrorReason.OVER_LIMIT, f"a procedure holds at most {_MAX_ADDENDA} addenda")
    for number, each in enumerate(results, count + 1):
        fields = each.model_dump(exclude={"replaces"}) | {"text": each.text or None}
        addendum = Addendum(**fields, author=author, created_at=now).model_dump_json()
        row = {"procedure_id": procedure_id, "number": number, "addendum": addendum}
        connection.execute(sa.insert(AddendumRow), row)
