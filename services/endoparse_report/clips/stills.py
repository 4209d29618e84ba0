"""Finds a study's stills in its video, and adds them to the report as photos.

A still's own picture never reaches the server. The report shows the frame of the video that it
matches, so a still is shown only under the rules for frames.
"""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.timeline.stills import Still
from endoparse.video.pixels.still_matching import VideoGrids
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.clips import NewStill, WaitingClips
from endoparse_api.resources.procedures import State
from endoparse_report.access import audit
from endoparse_report.clips.pairs import fetch_questions
from endoparse_report.clips.relatives import Analysed, fetch_analysed
from endoparse_report.clips.store import ACTOR, fetch_clip, in_same_study, update_clip
from endoparse_report.procedures.etags import current_etag, require_current_etag
from endoparse_report.procedures.store import ProcedureStore, fetch_procedure
from endoparse_report.review.authoring import Authoring
from endoparse_report.review.media import Media
from endoparse_report.review.revisions import is_signed
from endoparse_report.tables import ClipRow, ProcedureRow, StillRow
from endoparse_runtime.persistence.rows import fetch_all

# Stills come in bursts. Waiting this long puts a burst into one revision.
_BURST_SECONDS = 1.0


class Stills:
    def __init__(self, store: ProcedureStore, authoring: Authoring, media: Media) -> None:
        self._store, self._database = store, store.database
        self._authoring, self._media = authoring, media

    def add(self, new: NewStill) -> None:
        values = new.model_dump(mode="json", exclude={"grid_hex"})
        values |= {"grid": bytes.fromhex(new.grid_hex), "received_epoch_seconds": time.time()}
        with self._database.writing(values["id"], new.series_sha256) as connection:
            if connection.scalar(sa.select(StillRow.id).filter_by(id=values["id"])):
                return
            connection.execute(sa.insert(StillRow), values)
            clips = sa.update(ClipRow).where(in_same_study(ClipRow, StillRow(**values)))
            connection.execute(clips.values(due_epoch_seconds=time.time() + _BURST_SECONDS))

    def place(self, procedure_id: str) -> bool:
        """Add the study's new stills to an unsigned report. For a signed one they wait.

        Return False if the procedure has changed meanwhile.
        """
        with self._database.reading() as connection:
            row, clip = (
                fetch_procedure(connection, procedure_id),
                fetch_clip(connection, procedure_id),
            )
            if not (clip and _takes_stills(row)):
                return True
            analysed = fetch_analysed(connection, row)
            known = {*(clip.declined_still_ids or ()), *(e.id for e in analysed.report.stills)}
            query = sa.select(StillRow).where(
                in_same_study(StillRow, clip), StillRow.id.not_in(known)
            )
            new = fetch_all(connection, query.order_by(StillRow.received_epoch_seconds))
        found = self._find(analysed, new) if new else []
        if found and not is_signed(row):
            try:
                self._authoring.add_stills(row.id, found, current_etag(row), ACTOR)
            except ApiError as error:
                if error.reason is not ErrorReason.STALE_REVISION:
                    raise
            return False
        with self._store.lock(row.id) as (connection, now):
            if current_etag(now) != current_etag(row):
                return False
            waiting = [each.model_dump() for each in found] or None
            ids = sorted(known | {each.id for each in found})
            update_clip(connection, row.id, waiting_stills=waiting, still_ids=ids)
        return True

    def accept(self, procedure_id: str, etag: str, actor: str) -> None:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            require_current_etag(row, etag)
            waiting = _require_waiting(connection, row)
        self._authoring.add_stills(row.id, waiting, etag, actor)

    def decline(self, procedure_id: str, etag: str, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_current_etag(row, etag)
            clip, waiting = fetch_clip(connection, row.id), _require_waiting(connection, row)
            declined = [*((clip and clip.declined_still_ids) or ()), *(e.id for e in waiting)]
            update_clip(connection, row.id, waiting_stills=None, declined_still_ids=declined)
            audit.record(connection, actor, audit.Action.DECLINE_STILLS, row.id)

    def read_waiting(self, procedure_id: str, actor: str) -> WaitingClips:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            waiting = WaitingClips()
            if clip := fetch_clip(connection, row.id):
                stills = _parse_waiting(clip) if _takes_stills(row) else []
                waiting = WaitingClips(
                    questions=fetch_questions(connection, row),
                    stills_at_seconds=sorted(each.at_seconds for each in stills),
                    unplaced_stills=_count_unplaced(connection, clip),
                )
        audit.record_access(self._database, actor, audit.Action.READ, row.id)
        return waiting

    def _find(self, analysed: Analysed, stills: Sequence[StillRow]) -> list[Still]:
        video = VideoGrids(self._media.all_thumbnails(analysed.row.id))
        times = {
            each.id: video.find(each.grid, _expected_seconds(analysed, each)) for each in stills
        }
        return [Still(id=id, at_seconds=at) for id, at in times.items() if at is not None]


def _takes_stills(row: ProcedureRow) -> bool:
    is_closed = row.exclusion or row.is_split or row.is_recording_expired or row.is_held
    return bool(row.latest_revision) and row.state != State.PROCESSING and not is_closed


def _expected_seconds(analysed: Analysed, still: StillRow) -> float | None:
    """Where the still's time falls, if that is within a clip."""
    for clip, arrival in zip(analysed.clips, analysed.arrivals, strict=True):
        if still.clock_seconds is not None and arrival.clock_seconds is not None:
            into_seconds = still.clock_seconds - arrival.clock_seconds
            if 0 <= into_seconds <= arrival.seconds:
                return clip.start_seconds + into_seconds
    return None


def _parse_waiting(clip: ClipRow) -> list[Still]:
    return [Still.model_validate(each) for each in clip.waiting_stills or ()]


def _require_waiting(connection: sa.Connection, row: ProcedureRow) -> list[Still]:
    clip = fetch_clip(connection, row.id)
    if not (clip and clip.waiting_stills and _takes_stills(row)):
        raise ApiError(ErrorReason.WRONG_STATE, "no still is waiting")
    return _parse_waiting(clip)


def _count_unplaced(connection: sa.Connection, clip: ClipRow) -> int:
    """The study's stills that none of its exams shows. None count until the search has run."""
    clips = fetch_all(connection, sa.select(ClipRow).where(in_same_study(ClipRow, clip)))
    if clip.due_epoch_seconds is not None:
        return 0
    placed = {id for each in clips for id in each.still_ids or ()}
    query = sa.select(sa.func.count()).where(
        in_same_study(StillRow, clip), StillRow.id.not_in(placed)
    )
    return connection.scalar(query) or 0
