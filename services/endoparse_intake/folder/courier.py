"""Doing at the server what the ledger says is still to be done."""

import logging
import time
from uuid import UUID

from endoparse.errors import RefusedError
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources import NewProcedure
from endoparse_intake.folder.ledger import Ledger, Stage
from endoparse_intake.folder.retiring import check_can_retire, retire
from endoparse_intake.folder.spool import Spool
from endoparse_intake.handover import hand_over
from endoparse_runtime.logs import about

# An error that is no outage may take a whole upload to meet again.
_RETRY_SECONDS = 300
_log = logging.getLogger(__name__)


class Courier:
    def __init__(self, client: Client, new: NewProcedure, ledger: Ledger, spool: Spool) -> None:
        self._client, self._new, self._ledger, self._spool = client, new, ledger, spool
        self._is_checked = self._is_down = False
        self._due_seconds: dict[UUID, float] = {}

    def catch_up(self) -> None:
        """Gives up for now if the server is down. Raises `ValueError` if the token will not do."""
        try:
            self._check()
            for stage in (Stage.OUTGROWN, Stage.SPOOLED):
                for procedure_id in self._ledger.at(stage):
                    if self._due_seconds.get(procedure_id, 0) <= time.monotonic():
                        self._advance(procedure_id, stage)
            self._is_down = False
        except ApiError as error:
            if not self._is_down:
                _log.warning("waiting for the server: %s", error)
            self._is_down = True
        self._spool.keep_only(self._ledger.at(Stage.SPOOLED))

    def _check(self) -> None:
        try:
            if not self._is_checked:
                check_can_retire(self._client)
                self._is_checked = True
        except ApiError as error:
            if error.reason not in (ErrorReason.UNAUTHENTICATED, ErrorReason.PERMISSION_DENIED):
                raise
            message = f"ENDOPARSE_TOKEN must have the roles submit, read and review: {error}"
            raise ValueError(message) from error

    def _advance(self, procedure_id: UUID, stage: Stage) -> None:
        extra = about(str(procedure_id))
        try:
            if stage is Stage.OUTGROWN:
                retire(self._client, procedure_id)
            else:
                hand_over(self._client, self._spool.path_of(procedure_id), procedure_id, self._new)
        except RefusedError as refusal:
            _log.error("the server refused a recording: %s", refusal, extra=extra)
        except (ApiError, OSError) as error:
            if isinstance(error, ApiError) and error.is_outage:
                raise
            _log.error("will try again in %d s: %s", _RETRY_SECONDS, error, extra=extra)
            self._due_seconds[procedure_id] = time.monotonic() + _RETRY_SECONDS
            return
        self._ledger.move(procedure_id, Stage.RETIRED if stage is Stage.OUTGROWN else Stage.OFFERED)
