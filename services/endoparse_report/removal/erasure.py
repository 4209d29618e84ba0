"""Erases a procedure for good. Pending tasks then erase it from ingest and temporal."""

from collections.abc import Callable

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.clips.removal import erase_joined
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import ProcedureStore
from endoparse_report.removal.orders import erase_with_procedure
from endoparse_report.tables import ProcedureRow, TombstoneRow
from endoparse_runtime.errors import is_not_found
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_runtime.procedure_ids import parse_procedure_id


class Erasure:
    """Erasing a procedure twice is not an error."""

    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._database, self._outbox = store, store.database, outbox

    def erase(self, procedure_id: str, etag: str | None, actor: str) -> None:
        self._erase(procedure_id, actor, lambda row: require_current_etag(row, etag))

    def cancel(self, procedure_id: str, actor: str) -> None:
        """Erase a procedure whose upload was abandoned or refused."""
        self._erase(procedure_id, actor, _require_no_recording, as_created=True)

    def _erase(
        self,
        procedure_id: str,
        actor: str,
        check: Callable[[ProcedureRow], None],
        *,
        as_created: bool = False,
    ) -> None:
        try:
            with self._store.lock(
                procedure_id, is_erasure=True, is_matching=True, as_created=as_created
            ) as (connection, row):
                check(row)
                replaced = sa.select(ProcedureRow).filter_by(replaced_by=row.id)
                for each in (*fetch_all(connection, replaced), *erase_joined(connection, row), row):
                    self._delete(connection, each, actor)
        except ApiError as error:
            if not (is_not_found(error) and self._is_erased(procedure_id)):
                raise

    def _delete(self, connection: sa.Connection, row: ProcedureRow, actor: str) -> None:
        self._outbox.keep_only_withdrawals(connection, row.id)
        connection.execute(sa.delete(ProcedureRow).where(ProcedureRow.id == row.id))
        connection.execute(
            sa.insert(TombstoneRow), {"procedure_id": row.id, "request_key": row.request_key}
        )
        erase_with_procedure(connection, row, actor)
        self._outbox.reconcile_copies(connection, row)
        pending_tasks.add_erasure(connection, row.id)
        audit.record(connection, actor, audit.Action.ERASE, row.id)

    def _is_erased(self, procedure_id: str) -> bool:
        with self._database.reading() as connection:
            return TombstoneRow.exists(connection, parse_procedure_id(procedure_id))


def _require_no_recording(row: ProcedureRow) -> None:
    if row.run_number:
        message = "the recording has been accepted, so only an admin can erase the procedure"
        raise ApiError(ErrorReason.WRONG_STATE, message)
