"""Deciding what a file that has grown means for the procedures made of its shorter versions.

The recorder had either paused within an exam, or finished one. An unfinished exam is submitted
again with all that follows it. A finished one stands, and only what follows it is analysed.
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
from endoparse_api.resources import ProcedureResource, State
from endoparse_connectors.folder.state_store import Shorter, Stage
from endoparse_runtime.errors import is_not_found

# Closing a file can add a few frames. They are not worth a procedure.
_MIN_REMAINDER_SECONDS = 2.0


class NotAnalysedYetError(Exception):
    """The decision needs a report that the server has yet to make."""


def analysed(client: Client, procedure_id: UUID) -> ProcedureResource | None:
    """The procedure once its analysis has ended, or None if it has been erased."""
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
    """The procedure, or its last part if it was split, unless that has its exit."""
    if procedure and procedure.is_split:
        last_part = analysed(client, procedure.split_into[-1]) if procedure.split_into else None
        return unfinished_exam(client, last_part)
    if procedure and procedure.report_revision:
        has_exit = client.report(procedure.id).events["exit"].value is not None
        return None if has_exit else procedure
    return procedure


def resume_seconds(
    client: Client, longer_id: UUID, path: Path, shorter_ones: Iterable[Shorter]
) -> float | None:
    """Where to start analysing the longer file. None if it adds nothing to what stands.

    An exam that a person has erased counts as finished, so that it does not come back.
    """
    if offered_before := analysed(client, longer_id):
        return offered_before.from_seconds or 0
    start_seconds, settled_frames = 0.0, 0
    for shorter in shorter_ones:
        if shorter.stage is Stage.SPOOLED:
            raise NotAnalysedYetError
        if shorter.stage is Stage.REFUSED:
            continue
        if exam := unfinished_exam(client, analysed(client, shorter.procedure_id)):
            start_seconds = max(start_seconds, exam.from_seconds or 0)
        else:
            settled_frames = max(settled_frames, shorter.frames)
    if not settled_frames:
        return start_seconds
    try:
        starts_seconds = frame_starts_seconds(open_recording([path], Settings()))
    except RefusedError:
        # The server's refusal shows as a failed procedure. One made here would only be logged.
        return start_seconds
    settled_seconds = starts_seconds[min(settled_frames, len(starts_seconds) - 1)]
    start_seconds = max(start_seconds, round(float(settled_seconds), 3))
    return start_seconds if starts_seconds[-1] - start_seconds >= _MIN_REMAINDER_SECONDS else None


def is_replaced(client: Client, shorter_id: UUID, longer: ProcedureResource) -> bool:
    """Whether the longer procedure holds all of an exam that the shorter one left unfinished."""
    exam = unfinished_exam(client, analysed(client, shorter_id))
    if exam is None or (exam.from_seconds or 0) < (longer.from_seconds or 0):
        return False
    # With a problem, what follows may be another patient, and the signed report may be right.
    return not (longer.problem and exam.report_status in (Status.FINAL, Status.CORRECTED))


def is_empty_remainder(procedure: ProcedureResource) -> bool:
    """Whether it follows a finished exam in its file, and shows no exam of its own."""
    return bool(procedure.from_seconds) and procedure.problem is Reason.NOT_ENDOSCOPY
