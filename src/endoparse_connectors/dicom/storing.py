"""Handles one C-STORE request. The statuses are those of DICOM PS3.4, table B.2-1."""

import logging
from pathlib import Path
from typing import NamedTuple

from endoparse.errors import Cause, RefusedError
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError, Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_connectors.dicom.instance import Instance
from endoparse_connectors.dicom.stills import read_still
from endoparse_connectors.fingerprint import read_fingerprint
from endoparse_connectors.submission import ErasedError, submit_once
from endoparse_runtime.monitoring.logs import procedure_extra

SUCCESS = 0x0000
# After this status, a sender keeps the instance and tries again later.
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
# The standard defines C001 to CFFF as failures, and lets the receiver give them a meaning.
ERASED = 0xC001

_log = logging.getLogger(__name__)


class Titles(NamedTuple):
    calling: str
    called: str


def store(client: Client, path: Path, titles: Titles, defaults: NewProcedure) -> int:
    """Submit the instance. `SUCCESS` means that the server has taken all that it needs of it."""
    # A room that does both procedures chooses between them by the AE title that it calls.
    called = Procedure.__members__.get(titles.called.strip().upper())
    try:
        instance = Instance(path)
        if instance.is_own:
            return SUCCESS
        if instance.is_still:
            client.add_still(read_still(instance))
            return SUCCESS
        # The id ignores the header's anatomy, which an archive may add or correct.
        procedure_id = read_fingerprint(path, called or defaults.procedure).procedure_id
        fields = {
            "procedure": called or instance.procedure or defaults.procedure,
            "room": defaults.room or instance.room or titles.calling.strip(),
        }
        new = defaults.model_copy(update=fields)
        submit_once(client, path, procedure_id, new, instance.as_clip())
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
