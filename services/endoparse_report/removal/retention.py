"""Expires recordings that are older than the retention period. Their reports stay complete."""

import sqlalchemy as sa

from endoparse_api.errors import ApiError
from endoparse_api.resources.procedures import State
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.clips.removal import expire_joined
from endoparse_report.procedures.store import ProcedureStore, update
from endoparse_report.review.media import Media
from endoparse_report.review.revisions import fetch_revision, list_revisions
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.rows import fetch_first


def expire_oldest(store: ProcedureStore, media: Media, cutoff_epoch_seconds: float) -> bool:
    """Expire the oldest recording that is due. Return False if none is due."""
    since = ProcedureRow.kept_since_epoch_seconds
    due = sa.select(ProcedureRow).where(
        since < cutoff_epoch_seconds, ProcedureRow.state != State.PROCESSING
    )
    with store.database.reading() as connection:
        seen = fetch_first(connection, due.order_by(since).limit(1))
        if seen is None:
            return False
        numbers = [each.number for each in list_revisions(connection, seen)]
        reports = [fetch_revision(connection, seen, number).report for number in numbers]
    try:
        # Ask for every picture first. Ingest caches them, and keeps them after the video is gone.
        for report in reports:
            media.pictures(seen.id, report)
    except ApiError as error:
        # An unreadable recording gives no pictures, but must still expire.
        if error.is_outage:
            raise
    with store.lock(seen.id) as (connection, row):
        is_unchanged = (row.latest_revision, row.state) == (seen.latest_revision, seen.state)
        if is_unchanged and not row.is_recording_expired:
            update(connection, row.id, is_recording_expired=True, kept_since_epoch_seconds=None)
            pending_tasks.add_expiry(connection, row.id)
            expire_joined(connection, row)
            audit.record(connection, "retention", audit.Action.EXPIRE_RECORDING, row.id)
    return True
