"""Decides which frames may be shown, and asks ingest for the pictures and video."""

from collections.abc import Iterator

from endoparse.redaction.plan import Plan, plan_everything, plan_inside
from endoparse.report import Report
from endoparse.timeline.labels import OUTSIDE
from endoparse.timeline.spans import Span
from endoparse_api.convert import to_message
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.media import CLIP_SECONDS
from endoparse_api.v1 import internal_pb2 as internal
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_api.v1.media_pb2 import VideoChunk
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.review.revisions import fetch_revision
from endoparse_runtime.messaging.serialization import unpack_tracks
from endoparse_runtime.persistence.database import Database

# The timeout is long because ingest reads a recording from its start up to the wanted frames.
_CUT_TIMEOUT_SECONDS = 600


class Media:
    def __init__(
        self, database: Database, ingest: IngestServiceStub, temporal: TemporalServiceStub
    ) -> None:
        self._database, self._ingest, self._temporal = database, ingest, temporal

    def pictures(self, procedure_id: str, report: Report) -> dict[float, bytes]:
        frames = [to_message(frame, KeyFrame) for frame in report.all_key_frames]
        request = internal.CutPicturesRequest(procedure_id=procedure_id, frames=frames)
        jpegs = self._ingest.CutPictures(request, timeout=_CUT_TIMEOUT_SECONDS).jpegs
        return {frame.at_seconds: jpeg for frame, jpeg in zip(frames, jpegs, strict=True) if jpeg}

    def plan(self, procedure_id: str, *, is_whole: bool) -> Plan:
        """Plan what to show.

        A reviewer can hide more, but cannot show what the model has hidden.
        """
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            latest = fetch_revision(connection, row, row.latest_revision)
        request = internal.GetTracksRequest(procedure_id=row.id, run_number=latest.run_number)
        tracks = unpack_tracks(self._temporal.GetTracks(request))
        outside = [each.span for each in latest.report.segments if each.label == OUTSIDE]
        return plan_everything(tracks) if is_whole else plan_inside(tracks, outside)

    def clip(self, procedure_id: str, plan: Plan, number: int) -> VideoChunk:
        start_seconds = round(plan.analysed.start_seconds + number * CLIP_SECONDS, 3)
        if number < 0 or start_seconds >= plan.analysed.end_seconds:
            raise ApiError(ErrorReason.NOT_FOUND, "there is no such clip")
        clip = plan.within(Span(start_seconds, start_seconds + CLIP_SECONDS))
        request = internal.CutClipRequest(
            procedure_id=procedure_id, plan_json=clip.model_dump_json()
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
