"""Decides which frames may be shown, and asks ingest for the pictures and video."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from endoparse.redaction.plan import Plan, plan_everything, plan_inside
from endoparse.report import Report, find_safe_thumbnails
from endoparse.timeline.clips import Clip, ClipMove
from endoparse.timeline.frames.key_frames import KeyFrame
from endoparse.timeline.frames.thumbnails import SafeThumbnails
from endoparse.timeline.labels import OUTSIDE
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse_api.convert import to_message
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.media import CLIP_SECONDS, DEFAULT_THUMBNAIL_COUNT, ThumbnailQuery
from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1 import report_pb2
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_api.v1.media_pb2 import VideoChunk
from endoparse_report.clips.relatives import own_clips
from endoparse_report.clips.store import parse_clips
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.review.revisions import StoredRevision, fetch_revision
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.joined_recordings import recording_id
from endoparse_runtime.messaging.serialization import unpack_tracks
from endoparse_runtime.persistence.database import Database

# The timeout is long because ingest reads a recording that has no index from its start.
_CUT_TIMEOUT_SECONDS = 600
_CACHED_REVISIONS = 64
# This many fit in one gRPC message.
_THUMBNAILS_IN_CALL = 150


class _Plans(NamedTuple):
    inside: Plan
    whole: Plan
    sample_rate_hz: float


class Media:
    def __init__(
        self,
        database: Database,
        ingest: IngestServiceStub,
        temporal: TemporalServiceStub,
        max_outside_seconds: float,
    ) -> None:
        self._database, self._ingest, self._temporal = database, ingest, temporal
        self._max_outside_seconds = max_outside_seconds
        # A revision never changes, and a page asks for its thumbnails and clips many times.
        self._plans = lru_cache(_CACHED_REVISIONS)(self._make_plans)
        self._safe_thumbnails = lru_cache(_CACHED_REVISIONS)(self._find_safe_thumbnails)

    def pictures(self, procedure_id: str, report: Report) -> dict[float, bytes]:
        """The pictures of any revision's report, without those that the latest revision hides."""
        row, latest = self._fetch_latest(procedure_id)
        latest_report, recording = latest.report, recording_id(row.id, report.clips)
        marked = [mark.span for mark in latest_report.statements.added if mark.label == OUTSIDE]
        move = ClipMove(own_clips(row.id, report), own_clips(row.id, latest_report))

        def is_shown(frame: KeyFrame) -> bool:
            at_seconds = move.time(frame.at_seconds)
            return at_seconds is None or not any(start <= at_seconds < end for start, end in marked)

        key_frames = list(filter(is_shown, report.all_key_frames))
        request = internal.CutPicturesRequest(
            procedure_id=recording,
            frames=[to_message(each, report_pb2.KeyFrame) for each in key_frames],
        )
        jpegs = self._ingest.CutPictures(request, timeout=_CUT_TIMEOUT_SECONDS).jpegs
        storyboard: Sequence[KeyFrame] = report.storyboard if _has_thumbnails(row) else ()
        if report.clips != latest_report.clips:
            storyboard = list(filter(is_shown, storyboard))
        elif not set(storyboard) <= set(latest_report.storyboard):
            storyboard = self._safe_thumbnails(row.id, row.latest_revision).among(storyboard)
        thumbnails = self._get_thumbnails(recording, storyboard, is_storyboard=True)
        return thumbnails | _by_time(key_frames, jpegs)

    def thumbnails(self, procedure_id: str, query: ThumbnailQuery) -> dict[float, bytes]:
        """A revision with other clips than the latest has other times, and gets none."""
        row, _ = self._fetch_latest(procedure_id)
        if not _has_thumbnails(row):
            return {}
        safe = self._safe_thumbnails(row.id, row.latest_revision)
        frames = safe.strip(query.span, query.count or DEFAULT_THUMBNAIL_COUNT)
        if query.revision is not None:
            if row.joined_recordings and self._fetch_clips(row, query.revision) != parse_clips(row):
                return {}
            frames = self._safe_thumbnails(row.id, query.revision).among(frames)
        return self._get_thumbnails(_latest_recording_id(row), frames, is_storyboard=False)

    def all_thumbnails(self, procedure_id: str) -> Iterator[tuple[float, bytes]]:
        """Every thumbnail with its time, including the unsafe ones. Never show these."""
        row, latest = self._fetch_latest(procedure_id)
        tracks = self._get_tracks(row.id, latest)
        every = SafeThumbnails.find(tracks, tracks.recorded)
        frames = every.strip(tracks.analysed, max(1, len(every.at_seconds)))
        for start in range(0, len(frames), _THUMBNAILS_IN_CALL):
            some, recording = frames[start : start + _THUMBNAILS_IN_CALL], _latest_recording_id(row)
            yield from self._get_thumbnails(recording, some, is_storyboard=True).items()

    def plan(self, procedure_id: str, *, is_whole: bool) -> tuple[str, Plan]:
        """Plan what to show, and return the id of the recording that the plan is for.

        A reviewer can hide more, but cannot show what the model has hidden.
        """
        row, plans = self._latest_plans(procedure_id)
        return _latest_recording_id(row), plans.whole if is_whole else plans.inside

    def clip(
        self, procedure_id: str, number: int, *, is_whole: bool, is_preview: bool
    ) -> VideoChunk:
        row, plans = self._latest_plans(procedure_id)
        plan = plans.whole if is_whole else plans.inside
        start_seconds = round(plan.analysed.start_seconds + number * CLIP_SECONDS, 3)
        if number < 0 or start_seconds >= plan.analysed.end_seconds:
            raise ApiError(ErrorReason.NOT_FOUND, "there is no such clip")
        clip = plan.within(Span(start_seconds, start_seconds + CLIP_SECONDS))
        request = internal.CutClipRequest(
            procedure_id=_latest_recording_id(row),
            plan_json=clip.model_dump_json(),
            preview_rate_hz=plans.sample_rate_hz if is_preview else None,
        )
        return self._ingest.CutClip(request, timeout=_CUT_TIMEOUT_SECONDS)

    def video(self, procedure_id: str, plan: Plan, *, is_redacted: bool) -> Iterator[VideoChunk]:
        request = internal.CutVideoRequest(
            procedure_id=procedure_id, plan_json=plan.model_dump_json(), is_redacted=is_redacted
        )
        while True:
            yield (chunk := self._ingest.CutVideo(request))
            request.offset_bytes += len(chunk.content)
            if request.offset_bytes >= chunk.size_bytes:
                return

    def _fetch_latest(self, procedure_id: str) -> tuple[ProcedureRow, StoredRevision]:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            return row, fetch_revision(connection, row, row.latest_revision)

    def _fetch_clips(self, row: ProcedureRow, revision: int) -> tuple[Clip, ...]:
        with self._database.reading() as connection:
            return fetch_revision(connection, row, revision).report.clips

    def _latest_plans(self, procedure_id: str) -> tuple[ProcedureRow, _Plans]:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
        return row, self._plans(row.id, row.latest_revision)

    def _make_plans(self, procedure_id: str, revision: int | None) -> _Plans:
        with self._database.reading() as connection:
            stored = fetch_revision(connection, fetch_procedure(connection, procedure_id), revision)
        tracks = self._get_tracks(procedure_id, stored)
        inside = plan_inside(tracks, stored.report.outside)
        return _Plans(inside, plan_everything(tracks), tracks.sample_rate_hz)

    def _get_tracks(self, procedure_id: str, stored: StoredRevision) -> Tracks:
        request = internal.GetTracksRequest(procedure_id=procedure_id, run_number=stored.run_number)
        return unpack_tracks(self._temporal.GetTracks(request))

    def _find_safe_thumbnails(self, procedure_id: str, revision: int | None) -> SafeThumbnails:
        with self._database.reading() as connection:
            stored = fetch_revision(connection, fetch_procedure(connection, procedure_id), revision)
        tracks = self._get_tracks(procedure_id, stored)
        return find_safe_thumbnails(tracks, stored.report, self._max_outside_seconds)

    def _get_thumbnails(
        self, procedure_id: str, frames: Sequence[KeyFrame], *, is_storyboard: bool
    ) -> dict[float, bytes]:
        if not frames:
            return {}
        request = internal.GetThumbnailsRequest(
            procedure_id=procedure_id,
            frames=[to_message(each, report_pb2.KeyFrame) for each in frames],
            is_storyboard=is_storyboard,
        )
        response = self._ingest.GetThumbnails(request, timeout=_CUT_TIMEOUT_SECONDS)
        return _by_time(frames, response.jpegs)


def _latest_recording_id(row: ProcedureRow) -> str:
    return recording_id(row.id, parse_clips(row))


def _has_thumbnails(row: ProcedureRow) -> bool:
    """A recording that was split may show several patients. Each part has its own thumbnails."""
    return not (row.is_split or row.is_recording_expired)


def _by_time(frames: Sequence[KeyFrame], jpegs: Sequence[bytes]) -> dict[float, bytes]:
    return {frame.at_seconds: jpeg for frame, jpeg in zip(frames, jpegs, strict=True) if jpeg}
