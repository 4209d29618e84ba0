"""Answering a C-STORE. The statuses are those of DICOM PS3.4, table B.2-1."""

import logging
from pathlib import Path

from endoparse.errors import Cause, RefusedError
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError, Client
from endoparse_api.resources import NewProcedure
from endoparse_connectors.fingerprint import read_fingerprint
from endoparse_connectors.submission import ErasedError, hand_over
from endoparse_runtime.monitoring.logs import procedure_extra

SUCCESS = 0x0000
# Senders keep the instance after this one, and try again.
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
# The standard leaves the meaning of C001 to CFFF to the receiver. Each is a failure.
ERASED = 0xC001

_log = logging.getLogger(__name__)


def store(client: Client, path: Path, called_ae_title: str, new: NewProcedure) -> int:
    """Success means that the server has the recording, so the sender may delete its own."""
    # A room that does both kinds sends to two destinations, which differ only in their title.
    procedure = Procedure.__members__.get(called_ae_title.strip().upper(), new.procedure)
    try:
        procedure_id = read_fingerprint(path, procedure).procedure_id
        hand_over(client, path, procedure_id, new.model_copy(update={"procedure": procedure}))
    except RefusedError as refusal:
        _log.error("refused an instance: %s", refusal)
        return OUT_OF_RESOURCES if refusal.cause is Cause.UNREADABLE_FILE else CANNOT_UNDERSTAND
    except ErasedError:
        _log.error(
            "refused an instance that has been erased", extra=procedure_extra(str(procedure_id))
        )
        return ERASED
    except ApiError as error:
        _log.warning("asked the sender to try again: %s", error)
        return OUT_OF_RESOURCES
    except Exception:
        _log.exception("asked the sender to try again")
        return OUT_OF_RESOURCES
    return SUCCESS
