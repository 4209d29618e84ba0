"""Doing at the server what the ledger says is still to be done."""

import logging
import time
from uuid import UUID

from endoparse.errors import RefusedError
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources import NewProcedure, State
from endoparse_connectors.folder import growing_files
from endoparse_connectors.folder.spool import Spool
from endoparse_connectors.folder.state_store import Ledger, Stage
from endoparse_connectors.folder.superseding import check_can_retire, retire
from endoparse_connectors.submission import ErasedError, hand_over
from endoparse_runtime.monitoring.logs import procedure_extra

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
            for stage in (Stage.REPLACING, Stage.OUTGROWN, Stage.SPOOLED):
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
        steps = {
            Stage.SPOOLED: self._submit,
            Stage.REPLACING: self._replace_shorter_ones,
            Stage.OUTGROWN: self._retire,
        }
        extra = procedure_extra(str(procedure_id))
        try:
            stage = steps[stage](procedure_id)
        except growing_files.NotAnalysedYetError:
            return
        except ErasedError:
            _log.info("the server has erased this recording, so it is not sent again", extra=extra)
            stage = Stage.OFFERED
        except RefusedError as refusal:
            _log.error("the server refused a recording: %s", refusal, extra=extra)
            stage = Stage.REFUSED
        except (ApiError, OSError) as error:
            if isinstance(error, ApiError) and error.is_outage:
                raise
            _log.error("will try again in %d s: %s", _RETRY_SECONDS, error, extra=extra)
            self._due_seconds[procedure_id] = time.monotonic() + _RETRY_SECONDS
            return
        self._ledger.move(procedure_id, stage)

    def _submit(self, procedure_id: UUID) -> Stage:
        path, new = self._spool.path_of(procedure_id), self._new
        shorter_ones = self._ledger.shorter_than(procedure_id)
        from_seconds = growing_files.resume_seconds(self._client, procedure_id, path, shorter_ones)
        if from_seconds is None:
            return Stage.RETIRED
        if from_seconds:
            # A DICOM header names the patient whom the file began with, and this may be the next.
            self._spool.drop_header(procedure_id)
            new = new.model_copy(update={"from_seconds": from_seconds, "keeps_only_range": True})
        hand_over(self._client, path, procedure_id, new)
        return Stage.REPLACING if shorter_ones else Stage.OFFERED

    def _replace_shorter_ones(self, procedure_id: UUID) -> Stage:
        """Only a completed analysis replaces anything, as a recording can still fail on a limit."""
        longer = growing_files.analysed(self._client, procedure_id)
        if longer is None or longer.state is not State.COMPLETED:
            return Stage.OFFERED
        for shorter in self._ledger.shorter_than(procedure_id):
            if growing_files.is_replaced(self._client, shorter.procedure_id, longer):
                self._ledger.move(shorter.procedure_id, Stage.OUTGROWN)
        return Stage.OUTGROWN if growing_files.is_empty_remainder(longer) else Stage.OFFERED

    def _retire(self, procedure_id: UUID) -> Stage:
        retire(self._client, procedure_id)
        return Stage.RETIRED
