"""Makes the server calls that each recording's `SyncState` requires, and records the new state."""

import logging
import time
from uuid import UUID

from endoparse.errors import RefusedError
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.procedures import NewProcedure, State
from endoparse_connectors.folder import growing_files
from endoparse_connectors.folder.spool import Spool
from endoparse_connectors.folder.state_store import StateStore, SyncState
from endoparse_connectors.folder.superseding import check_roles, supersede
from endoparse_connectors.submission import ErasedError, submit_once
from endoparse_runtime.monitoring.logs import procedure_extra

# The wait after an error other than an outage. It is long, as a retry may repeat a whole upload.
_RETRY_SECONDS = 300
_log = logging.getLogger(__name__)


class ServerSync:
    def __init__(self, client: Client, new: NewProcedure, store: StateStore, spool: Spool) -> None:
        self._client, self._new, self._store, self._spool = client, new, store, spool
        self._is_token_checked = self._is_down = False
        self._retry_at_seconds: dict[UUID, float] = {}

    def sync(self) -> None:
        """Returns early if the server is down. Raises `ValueError` if the token lacks a role."""
        try:
            self._check_token_once()
            for state in (SyncState.REPLACING, SyncState.TO_SUPERSEDE, SyncState.SPOOLED):
                for procedure_id in self._store.ids_in_state(state):
                    if self._retry_at_seconds.get(procedure_id, 0) <= time.monotonic():
                        self._advance(procedure_id, state)
            self._is_down = False
        except ApiError as error:
            if not self._is_down:
                _log.warning("waiting for the server: %s", error)
            self._is_down = True
        self._spool.keep_only(self._store.ids_in_state(SyncState.SPOOLED))

    def _check_token_once(self) -> None:
        try:
            if not self._is_token_checked:
                check_roles(self._client)
                self._is_token_checked = True
        except ApiError as error:
            if error.reason not in (ErrorReason.UNAUTHENTICATED, ErrorReason.PERMISSION_DENIED):
                raise
            message = f"ENDOPARSE_TOKEN must have the roles submit, read and match: {error}"
            raise ValueError(message) from error

    def _advance(self, procedure_id: UUID, state: SyncState) -> None:
        steps = {
            SyncState.SPOOLED: self._submit,
            SyncState.REPLACING: self._replace_shorter_versions,
            SyncState.TO_SUPERSEDE: self._supersede,
        }
        extra = procedure_extra(str(procedure_id))
        try:
            state = steps[state](procedure_id)
        except growing_files.NotAnalysedYetError:
            return
        except ErasedError:
            _log.info("the server has erased this recording, so it is not sent again", extra=extra)
            state = SyncState.SUBMITTED
        except RefusedError as refusal:
            _log.error("the server refused a recording: %s", refusal, extra=extra)
            state = SyncState.REFUSED
        except (ApiError, OSError) as error:
            if isinstance(error, ApiError) and error.is_outage:
                raise
            _log.error("will try again in %d s: %s", _RETRY_SECONDS, error, extra=extra)
            self._retry_at_seconds[procedure_id] = time.monotonic() + _RETRY_SECONDS
            return
        self._store.set_state(procedure_id, state)

    def _submit(self, procedure_id: UUID) -> SyncState:
        path, new = self._spool.path_for(procedure_id), self._new
        shorter = self._store.shorter_versions(procedure_id)
        from_seconds = growing_files.resume_seconds(self._client, procedure_id, path, shorter)
        if from_seconds is None:
            return SyncState.SUPERSEDED
        if from_seconds:
            # The DICOM header names the file's first patient, and this part may show the next one.
            self._spool.drop_header(procedure_id)
            new = new.model_copy(update={"from_seconds": from_seconds, "keeps_only_range": True})
        clip = None if from_seconds else self._store.clip(procedure_id)
        replaces = {"replaces": tuple(each.procedure_id for each in shorter)}
        submit_once(
            self._client, path, procedure_id, new, clip and clip.model_copy(update=replaces)
        )
        return SyncState.REPLACING if shorter else SyncState.SUBMITTED

    def _replace_shorter_versions(self, procedure_id: UUID) -> SyncState:
        """Replace only after a completed analysis, as the longer file may still exceed a limit."""
        longer = growing_files.get_analysed(self._client, procedure_id)
        if longer is None or longer.state is not State.COMPLETED:
            return SyncState.SUBMITTED
        for shorter in self._store.shorter_versions(procedure_id):
            if growing_files.is_replaced(self._client, shorter.procedure_id, longer):
                self._store.set_state(shorter.procedure_id, SyncState.TO_SUPERSEDE)
        has_no_exam = growing_files.is_empty_remainder(longer)
        return SyncState.TO_SUPERSEDE if has_no_exam else SyncState.SUBMITTED

    def _supersede(self, procedure_id: UUID) -> SyncState:
        supersede(self._client, procedure_id)
        return SyncState.SUPERSEDED
