"""Removing recordings for their age, without taking anything from their reports."""

import sqlalchemy as sa

from endoparse_api.errors import ApiError
from endoparse_api.resources import State
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.procedures.store import Procedures, update
from endoparse_report.review.media import Media
from endoparse_report.review.revisions import revision_of, revisions_of
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.rows import fetch_first


def expire_oldest(procedures: Procedures, media: Media, cutoff_epoch_seconds: float) -> bool:
    """False if none is due."""
    since = ProcedureRow.kept_since_epoch_seconds
    due = sa.select(ProcedureRow).where(
        since < cutoff_epoch_seconds, ProcedureRow.state != State.PROCESSING
    )
    with procedures.database.reading() as connection:
        seen = fetch_first(connection, due.order_by(since).limit(1))
        if seen is None:
            return False
        numbers = [each.number for each in revisions_of(connection, seen)]
        reports = [revision_of(connection, seen, number).report for number in numbers]
    try:
        # Ingest keeps a picture once it has cut it.
        for report in reports:
            media.pictures(seen.id, report)
    except ApiError as error:
        # A recording that cannot be read has no pictures to give, and must not outstay its time.
        if error.is_outage:
            raise
    with procedures.changing(seen.id) as (connection, row):
        is_unchanged = (row.latest_revision, row.state) == (seen.latest_revision, seen.state)
        if is_unchanged and not row.is_recording_expired:
            update(connection, row.id, is_recording_expired=True, kept_since_epoch_seconds=None)
            pending_tasks.add_expiry(connection, row.id)
            audit.record(connection, "retention", audit.Action.EXPIRE_RECORDING, row.id)
    return True
