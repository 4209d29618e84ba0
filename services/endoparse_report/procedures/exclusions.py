"""Excluding a procedure that is not a real exam, so that it is neither counted nor sent."""

from datetime import UTC, datetime

from endoparse_api.resources.procedures import Exclusion
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.clips.store import mark_due, require_unjoined
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.context_changes import flag_patient_conflict
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import ProcedureStore, update
from endoparse_report.review.revisions import withdraw_signature


class Exclusions:
    """Excluding and including change the etag, as a change of context does."""

    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._outbox = store, outbox

    def exclude(self, procedure_id: str, reason: str, etag: str | None, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_unjoined(row)
            if row.exclusion and row.exclusion["reason"] == reason:
                return
            require_current_etag(row, etag)
            author = fetch_author_name(connection, actor)
            exclusion = Exclusion(reason=reason, author=author, created_at=datetime.now(UTC))
            stored = exclusion.model_dump(mode="json")
            update(connection, row.id, exclusion=stored, context_number=row.context_number + 1)
            withdraw_signature(connection, row.id, actor)
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.EXCLUDE, row.id)

    def include(self, procedure_id: str, etag: str | None, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_unjoined(row)
            if not row.exclusion:
                return
            require_current_etag(row, etag)
            update(connection, row.id, exclusion=None, context_number=row.context_number + 1)
            mark_due(connection, row.id)
            flag_patient_conflict(connection, row.id)
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.INCLUDE, row.id)
