"""Taking back a procedure whose recording proved to be only the first part of one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID, uuid4

from endoparse.context import Context
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources import Procedure
from endoparse_runtime.logs import about

_NOTICE = "INCOMPLETE RECORDING, replaced by a longer one."
_MAX_TEXT_CHARACTERS = 250
_log = logging.getLogger(__name__)


def retire(client: Client, procedure_id: UUID) -> None:
    """Erase it if that loses nobody's work. Otherwise withdraw what was sent, and say why."""
    extra = about(str(procedure_id))
    with _ignoring(ErrorReason.NOT_FOUND):
        procedure = client.get(procedure_id)
        if not _is_touched(procedure):
            with _ignoring(ErrorReason.PERMISSION_DENIED):
                client.delete(procedure_id)
                _log.warning("erased a procedure whose recording has gone on", extra=extra)
                return
        client.update_context(procedure_id, _disowned(procedure))
        _log.warning("withdrew a procedure whose recording has gone on; erase it", extra=extra)


def check_can_retire(client: Client) -> None:
    """Find out now, not once half an exam has a report. The server checks roles before ids."""
    nobody = uuid4()
    calls: list[Callable[[], object]] = [
        lambda: client.recording(nobody),
        lambda: client.get(nobody),
        lambda: client.update_context(nobody, Context()),
    ]
    for call in calls:
        with _ignoring(ErrorReason.NOT_FOUND):
            call()


def _is_touched(procedure: Procedure) -> bool:
    has_context = procedure.patient or procedure.order_id or procedure.indication
    return bool(has_context or procedure.is_split or (procedure.latest_revision or 0) > 1)


def _disowned(procedure: Procedure) -> Context:
    """With no patient id, it is withdrawn from every destination and sent to none."""
    indication = f"{_NOTICE} {(procedure.indication or '').removeprefix(_NOTICE).strip()}"
    fields = procedure.model_dump(include=set(Context.model_fields), exclude={"patient": {"id"}})
    return Context(**fields | {"indication": indication[:_MAX_TEXT_CHARACTERS]})


@contextmanager
def _ignoring(reason: ErrorReason) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.reason is not reason:
            raise
