"""Erases or excludes a procedure that holds only the beginning of an exam, or no exam at all."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID, uuid4

from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.procedures import ProcedureResource
from endoparse_connectors.folder.growing_files import is_empty_remainder, unfinished_exam
from endoparse_runtime.monitoring.logs import procedure_extra

_INCOMPLETE = "Incomplete recording: the recorder's file went on, and a longer one has replaced it"
_NO_EXAM = "No exam: the recorder's file went on after an exit, outside the body"
_log = logging.getLogger(__name__)


def supersede(client: Client, procedure_id: UUID) -> None:
    """Erase the procedure if nobody has worked on it, and otherwise exclude it.

    Excluding it withdraws any report that was delivered. A procedure whose report has an exit is
    left alone. If a person changes the procedure meanwhile, this raises `ApiError`, and the next
    attempt decides again.
    """
    with _ignoring(ErrorReason.NOT_FOUND):
        exam = unfinished_exam(client, client.get(procedure_id))
        # In a joined procedure, the server itself puts the longer file in place of the shorter.
        if exam is None or exam.exclusion or exam.is_joined:
            return
        reason = _NO_EXAM if is_empty_remainder(exam) else _INCOMPLETE
        if not _has_been_worked_on(exam):
            with _ignoring(ErrorReason.PERMISSION_DENIED):
                client.delete(exam.id, exam.etag)
                _log.warning("erased a procedure. %s", reason, extra=procedure_extra(str(exam.id)))
                return
        client.exclude(exam.id, reason, exam.etag)
        _log.warning("excluded a procedure. %s", reason, extra=procedure_extra(str(exam.id)))


def check_roles(client: Client) -> None:
    """Check at the start that the token can make every call that `supersede` needs.

    The server checks roles before ids, so a call with an unknown id tests the role and does
    nothing.
    """
    unknown_id = uuid4()
    calls: list[Callable[[], object]] = [
        lambda: client.recording(unknown_id),
        lambda: client.get(unknown_id),
        lambda: client.exclude(unknown_id, _INCOMPLETE),
    ]
    for call in calls:
        with _ignoring(ErrorReason.NOT_FOUND):
            call()


def _has_been_worked_on(procedure: ProcedureResource) -> bool:
    has_context = procedure.patient or procedure.order_id or procedure.indication
    return bool(has_context or procedure.split_from or (procedure.latest_revision or 0) > 1)


@contextmanager
def _ignoring(reason: ErrorReason) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.reason is not reason:
            raise
