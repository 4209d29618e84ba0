"""A stored revision as a file."""

from endoparse.export.html import render_html
from endoparse.report import Report
from endoparse_api.convert import to_message
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import GetPicturesRequest
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_report.revisions import StoredRevision

# The first call for a long recording reads it through.
_PICTURES_TIMEOUT_SECONDS = 600


class Exports:
    def __init__(self, ingest: IngestServiceStub) -> None:
        self._ingest = ingest

    def render(self, procedure_id: str, stored: StoredRevision, format: str) -> tuple[bytes, str]:
        """The content and its media type."""
        if format == "json":
            return stored.report_json.encode(), "application/json"
        if format != "html":
            raise ApiError(ErrorReason.INVALID_ARGUMENT, "format: must be json or html")
        page = render_html(stored.report, self._pictures(procedure_id, stored.report))
        return page.encode(), "text/html; charset=utf-8"

    def _pictures(self, procedure_id: str, report: Report) -> dict[float, bytes]:
        frames = [to_message(frame, KeyFrame) for frame in report.pictured]
        request = GetPicturesRequest(procedure_id=procedure_id, frames=frames)
        jpegs = self._ingest.GetPictures(request, timeout=_PICTURES_TIMEOUT_SECONDS).jpegs
        return {frame.at_seconds: jpeg for frame, jpeg in zip(frames, jpegs, strict=True) if jpeg}
