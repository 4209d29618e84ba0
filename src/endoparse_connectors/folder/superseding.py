"""Taking back a procedure that holds only the beginning of an exam, or no exam at all."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID, uuid4

from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources import ProcedureResource
from endoparse_connectors.folder.growing_files import is_empty_remainder, unfinished_exam
from endoparse_runtime.monitoring.logs import procedure_extra

_INCOMPLETE = "Incomplete recording: the recorder's file went on, and a longer one has replaced it"
_NO_EXAM = "No exam: the recorder's file went on after an exit, outside the body"
_log = logging.getLogger(__name__)


def retire(client: Client, procedure_id: UUID) -> None:
    """Erase it if that loses nobody's work. Otherwise exclude it, which withdraws what was sent.

    A report that has its exit is left alone. If a person changes the procedure meanwhile, this
    raises `ApiError`, and the next attempt judges it afresh.
    """
    with _ignoring(ErrorReason.NOT_FOUND):
        exam = unfinished_exam(client, client.get(procedure_id))
        if exam is None or exam.exclusion:
            return
        reason = _NO_EXAM if is_empty_remainder(exam) else _INCOMPLETE
        if not _is_touched(exam):
            with _ignoring(ErrorReason.PERMISSION_DENIED):
                client.delete(exam.id, exam.etag)
                _log.warning("erased a procedure. %s", reason, extra=procedure_extra(str(exam.id)))
                return
        client.exclude(exam.id, reason, exam.etag)
        _log.warning("excluded a procedure. %s", reason, extra=procedure_extra(str(exam.id)))


def check_can_retire(client: Client) -> None:
    """Find out now, not once half an exam has a report. The server checks roles before ids."""
    nobody = uuid4()
    calls: list[Callable[[], object]] = [
        lambda: client.recording(nobody),
        lambda: client.get(nobody),
        lambda: client.exclude(nobody, _INCOMPLETE),
    ]
    for call in calls:
        with _ignoring(ErrorReason.NOT_FOUND):
            call()


def _is_touched(procedure: ProcedureResource) -> bool:
    has_context = procedure.patient or procedure.order_id or procedure.indication
    return bool(has_context or procedure.split_from or (procedure.latest_revision or 0) > 1)


@contextmanager
def _ignoring(reason: ErrorReason) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.reason is not reason:
            raise
