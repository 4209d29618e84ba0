"""The background step that joins clips and places stills, once their analysis has ended.

All that it needs is stored, so any replica can take the next step after a crash.
"""

import logging
import time

import sqlalchemy as sa

from endoparse.errors import RefusedError
from endoparse_api.errors import ApiError
from endoparse_api.resources.procedures import State
from endoparse_report.clips.joining import Joining
from endoparse_report.clips.stills import Stills
from endoparse_report.tables import ClipRow, ProcedureRow
from endoparse_runtime.errors import is_not_found, is_outage
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_first

_RETRY_SECONDS = 0.5
# A held clip is looked at again, since the other procedure may have been erased or corrected.
_RECHECK_SECONDS = 30.0

_log = logging.getLogger(__name__)


def settle_next(database: Database, joining: Joining, stills: Stills) -> bool:
    """Return False if no procedure is due."""
    due = sa.select(ClipRow).where(
        ClipRow.due_epoch_seconds <= time.time(),
        ClipRow.procedure_id == ProcedureRow.id,
        ProcedureRow.state != State.PROCESSING,
    )
    with database.reading() as connection:
        clip = fetch_first(connection, due.order_by(ClipRow.due_epoch_seconds).limit(1))
    if clip is None:
        return False
    id, in_seconds = clip.procedure_id, None
    try:
        if not (joining.settle(id) and stills.place(id)):
            in_seconds = _RETRY_SECONDS
    except Exception as error:
        if is_outage(error):
            raise
        in_seconds = _RECHECK_SECONDS
        if not (isinstance(error, ApiError) and is_not_found(error)):
            is_expected = isinstance(error, ApiError | RefusedError)
            text, extra = "cannot join clips or place stills yet: %s", procedure_extra(id)
            _log.error(text, error if is_expected else "", exc_info=not is_expected, extra=extra)
    with database.writing(id) as connection:
        is_held = ProcedureRow.is_held & ProcedureRow.exclusion.is_(None) & (ProcedureRow.id == id)
        if connection.scalar(sa.select(sa.exists().where(is_held))):
            in_seconds = in_seconds or _RECHECK_SECONDS
        # A mark that was set meanwhile stays.
        unchanged = {"procedure_id": id, "due_epoch_seconds": clip.due_epoch_seconds}
        next_seconds = in_seconds and time.time() + in_seconds
        connection.execute(
            sa.update(ClipRow).filter_by(**unchanged).values(due_epoch_seconds=next_seconds)
        )
    return True
