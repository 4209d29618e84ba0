"""Polls a folder, and queues each file for the server once the file has stopped changing."""

import hashlib
import logging
import os
import time
from pathlib import Path
from typing import NamedTuple

from endoparse.errors import Cause, RefusedError
from endoparse_api import Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_connectors.dicom.library_logs import silence_libraries
from endoparse_connectors.fingerprint import read_fingerprint
from endoparse_connectors.folder.numbered_files import describe_file
from endoparse_connectors.folder.scanning import FileSnapshot, find_candidates
from endoparse_connectors.folder.server_sync import ServerSync
from endoparse_connectors.folder.spool import Spool
from endoparse_connectors.folder.state_store import StateStore
from endoparse_runtime.supervisor import Supervisor

_MAX_POLL_SECONDS = 5.0
_log = logging.getLogger(__name__)


class _PendingFile(NamedTuple):
    snapshot: FileSnapshot
    # When the snapshot was first seen, on this machine's clock. A recorder's may be hours wrong.
    since_seconds: float


class Watcher:
    """No log message names a file, because a file's name may identify a patient."""

    def __init__(
        self, folder: Path, state_dir: Path, client: Client, new: NewProcedure, quiet_seconds: float
    ) -> None:
        self._folder, self._procedure = folder.resolve(), new.procedure
        self._quiet_seconds = quiet_seconds
        if not self._folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        if state_dir.resolve().is_relative_to(self._folder):
            raise ValueError("--state-dir must lie outside the watched folder")
        # Each watcher has its own subfolder, so that several can share one --state-dir.
        name = hashlib.sha256(os.fsencode(self._folder)).hexdigest()[:12]
        (own_dir := state_dir / f"{new.procedure}-{name}").mkdir(parents=True, exist_ok=True)
        self._store, self._spool = StateStore(own_dir / "ledger.db"), Spool(own_dir / "spool")
        self._server = ServerSync(client, new, self._store, self._spool)
        self._pending: dict[Path, _PendingFile] = {}
        self._logged_errors: set[tuple[object, str]] = set()

    def run(self, supervisor: Supervisor) -> None:
        silence_libraries()
        _log.info("watching for %s recordings", self._procedure)
        while True:
            self.poll(supervisor)
            supervisor.pause(min(self._quiet_seconds / 4, _MAX_POLL_SECONDS))

    def poll(self, supervisor: Supervisor) -> None:
        self._server.sync()
        present = list(find_candidates(self._folder, self._log_listing_error))
        self._pending = {path: self._pending[path] for path in self._pending.keys() & present}
        for path in present:
            supervisor.pause()
            if self._process_file(path):
                self._server.sync()

    def _process_file(self, path: Path) -> bool:
        """Whether the file was handled. An error is only logged, so that other files go on."""
        try:
            snapshot = self._snapshot_if_quiet(path)
            return snapshot is not None and self._spool_file(path, snapshot)
        except FileNotFoundError:
            pass
        except OSError as error:
            self._log_once(path, f"cannot copy a file, and will keep trying: {error.strerror}")
        except Exception as error:
            self._log_once(path, f"failed on a file, and will retry: {type(error).__name__}")
        return False

    def _snapshot_if_quiet(self, path: Path) -> FileSnapshot | None:
        """The snapshot of a new or changed file, once it has been quiet long enough. Else None."""
        handled, pending = self._store.handled_snapshot(path), self._pending.get(path)
        snapshot = FileSnapshot.from_file(path, handled)
        if snapshot == handled:
            return None
        if pending and pending.snapshot == snapshot:
            is_quiet = time.monotonic() - pending.since_seconds >= self._quiet_seconds
            return snapshot if is_quiet else None
        self._pending[path] = _PendingFile(snapshot, time.monotonic())
        return None

    def _spool_file(self, path: Path, snapshot: FileSnapshot) -> bool:
        """Spool the file. It is marked as handled last, so after a kill the steps are repeated."""
        copy = self._spool.copy(path)
        if FileSnapshot.from_file(path) != snapshot:
            return False
        try:
            fingerprint = read_fingerprint(copy, self._procedure)
            clip = describe_file(path, copy)
        except RefusedError as refusal:
            if refusal.cause is Cause.UNREADABLE_FILE:
                raise
            message = "skipping a file of %d bytes until it changes: %s"
            _log.error(message, snapshot.size_bytes, refusal)
        else:
            self._spool.keep(fingerprint.procedure_id)
            if clip:
                self._store.set_clip(fingerprint.procedure_id, clip)
            self._store.add(fingerprint)
        self._store.mark_handled(path, snapshot)
        del self._pending[path]
        return True

    def _log_listing_error(self, error: OSError) -> None:
        self._log_once(error.filename, f"cannot list a folder: {error.strerror}")

    def _log_once(self, subject: object, message: str) -> None:
        if (subject, message) not in self._logged_errors:
            self._logged_errors.add((subject, message))
            _log.error("%s", message)
