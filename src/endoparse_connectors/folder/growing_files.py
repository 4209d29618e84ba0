"""Handles a file that grows after a shorter version of it has been submitted.

The recorder had either paused during an exam, or finished one exam and gone on to the next. An
unfinished exam is submitted again together with all that follows it. A finished exam keeps its
procedure, and only the video after it is analysed.
"""

from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from endoparse.errors import RefusedError
from endoparse.report import Status
from endoparse.settings import Settings
from endoparse.timeline.timeline import Reason
from endoparse.video.decoding.frame_times import frame_starts_seconds
from endoparse.video.files.opening import open_recording
from endoparse_api import ApiError, Client
from endoparse_api.resources.procedures import ProcedureResource, State
from endoparse_connectors.folder.state_store import ShorterVersion, SyncState
from endoparse_runtime.errors import is_not_found

# Closing a file can add a few frames. Less new video than this does not get a procedure.
_MIN_REMAINDER_SECONDS = 2.0


class NotAnalysedYetError(Exception):
    """The decision has to wait for a report that the server has not made yet."""


def get_analysed(client: Client, procedure_id: UUID) -> ProcedureResource | None:
    """The analysed procedure, or None if erased. Raises `NotAnalysedYetError` while it runs."""
    try:
        procedure = client.get(procedure_id)
    except ApiError as error:
        if is_not_found(error):
            return None
        raise
    if procedure.state is State.PROCESSING:
        raise NotAnalysedYetError
    return procedure


def unfinished_exam(
    client: Client, procedure: ProcedureResource | None
) -> ProcedureResource | None:
    """The procedure if its report has no exit, else None. If it was split, its last part counts."""
    if procedure and procedure.is_split:
        last_part = get_analysed(client, procedure.split_into[-1]) if procedure.split_into else None
        return unfinished_exam(client, last_part)
    if procedure and procedure.report_revision:
        has_exit = client.report(procedure.id).events["exit"].value is not None
        return None if has_exit else procedure
    return procedure


def resume_seconds(
    client: Client, longer_id: UUID, path: Path, shorter_versions: Iterable[ShorterVersion]
) -> float | None:
    """Where to start analysing the longer file, or None if it adds nothing to finished exams.

    An exam that a person has erased counts as finished, so that it is not submitted again.
    """
    if already_submitted := get_analysed(client, longer_id):
        return already_submitted.from_seconds or 0
    start_seconds, finished_frames = 0.0, 0
    for shorter in shorter_versions:
        if shorter.state is SyncState.SPOOLED:
            raise NotAnalysedYetError
        if shorter.state is SyncState.REFUSED:
            continue
        if exam := unfinished_exam(client, get_analysed(client, shorter.procedure_id)):
            start_seconds = max(start_seconds, exam.from_seconds or 0)
        else:
            finished_frames = max(finished_frames, shorter.frames)
    if not finished_frames:
        return start_seconds
    try:
        starts_seconds = frame_starts_seconds(open_recording([path], Settings()))
    except RefusedError:
        # Let the server refuse the file. Users then see a failed procedure, whereas a refusal here
        # would only be logged.
        return start_seconds
    finished_seconds = starts_seconds[min(finished_frames, len(starts_seconds) - 1)]
    start_seconds = max(start_seconds, round(float(finished_seconds), 3))
    return start_seconds if starts_seconds[-1] - start_seconds >= _MIN_REMAINDER_SECONDS else None


def is_replaced(client: Client, shorter_id: UUID, longer: ProcedureResource) -> bool:
    """Whether the longer procedure contains all of an exam that the shorter left unfinished."""
    exam = unfinished_exam(client, get_analysed(client, shorter_id))
    if exam is None or (exam.from_seconds or 0) < (longer.from_seconds or 0):
        return False
    # Keep a signed report if the longer file has a problem. The added video may show another
    # patient, in which case the signed report is right.
    return not (longer.problem and exam.report_status in (Status.FINAL, Status.CORRECTED))


def is_empty_remainder(procedure: ProcedureResource) -> bool:
    """Whether the procedure is the video after a finished exam, and shows no exam of its own."""
    return bool(procedure.from_seconds) and procedure.problem is Reason.NOT_ENDOSCOPY
