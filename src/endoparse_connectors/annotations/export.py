"""Updates an export folder to match the signed reviews on the server."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

from endoparse.report import Status
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_connectors.annotations.folder import ExportFolder
from endoparse_connectors.annotations.patients import patient_keys
from endoparse_connectors.annotations.selection import AnnotatedVideo, SkipReason, find_annotation
from endoparse_connectors.annotations.tables import Table, build_tables

# These errors would fail every download, so they end the export.
_FATAL_REASONS = (
    ErrorReason.UNAVAILABLE,
    ErrorReason.UNAUTHENTICATED,
    ErrorReason.PERMISSION_DENIED,
)


@dataclass
class Summary:
    signed: int = 0
    skipped: Counter[SkipReason] = field(default_factory=Counter)
    downloaded: int = 0
    removed: int = 0
    without_patient: int = 0
    failures: dict[UUID, ApiError] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)


def export(client: Client, folder: ExportFolder, on_video: Callable[[int, int], None]) -> Summary:
    """`on_video` is called before each download, with its number and the number of downloads."""
    procedures = list(client.procedures())[::-1]
    signed = [each for each in procedures if each.report_status in (Status.FINAL, Status.CORRECTED)]
    found = [
        SkipReason.EXPIRED
        if each.is_recording_expired and not folder.video_path(each.id).exists()
        else find_annotation(client, each)
        for each in signed
    ]
    annotated = [each for each in found if isinstance(each, AnnotatedVideo)]
    wanted = [video for table in build_tables(annotated) for video in table.videos]
    all_keys = patient_keys(procedures, folder.patient_keys)
    keys = {each.procedure_id: all_keys.get(each.procedure_id, "") for each in wanted}
    summary = Summary(
        signed=len(signed),
        skipped=Counter(each for each in found if isinstance(each, SkipReason))
        + Counter({SkipReason.UNSEEN: len(annotated) - len(wanted)}),
        removed=len(folder.patient_keys.keys() - keys.keys()),
        without_patient=sum(not key for key in keys.values()),
    )

    def write_tables() -> None:
        downloaded = [each for each in wanted if folder.video_path(each.procedure_id).exists()]
        summary.tables = build_tables(downloaded)
        folder.write(summary.tables)

    # Apply erasures and corrections first, as the downloads may take hours or fail.
    folder.keep_only(keys)
    write_tables()
    missing = [each for each in keys if not folder.video_path(each).exists()]
    try:
        for number, procedure_id in enumerate(missing, 1):
            on_video(number, len(missing))
            _download(client, procedure_id, folder, summary)
    finally:
        write_tables()
    return summary


def _download(client: Client, procedure_id: UUID, folder: ExportFolder, summary: Summary) -> None:
    try:
        client.download_whole_video(procedure_id, folder.video_path(procedure_id))
        summary.downloaded += 1
    except ApiError as error:
        if error.reason in _FATAL_REASONS:
            raise
        summary.failures[procedure_id] = error
