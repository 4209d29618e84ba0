"""Waiting until each file in a folder is finished, and then taking it."""

import hashlib
import logging
import os
import time
from pathlib import Path
from typing import NamedTuple

from endoparse.errors import Cause, RefusedError
from endoparse_api import Client
from endoparse_api.resources import NewProcedure
from endoparse_connectors.fingerprint import read_fingerprint
from endoparse_connectors.folder.scanning import Look, candidates_in
from endoparse_connectors.folder.server_sync import Courier
from endoparse_connectors.folder.spool import Spool
from endoparse_connectors.folder.state_store import Ledger
from endoparse_runtime.supervisor import Supervisor

_MAX_POLL_SECONDS = 5.0
_log = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    look: Look
    # On this machine's clock, since a recorder's may be hours out.
    since_seconds: float


class Watcher:
    """No message names a file, as its name may be a patient's."""

    def __init__(
        self, folder: Path, state_dir: Path, client: Client, new: NewProcedure, quiet_seconds: float
    ) -> None:
        self._folder, self._procedure = folder.resolve(), new.procedure
        self._quiet_seconds = quiet_seconds
        if not self._folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        if state_dir.resolve().is_relative_to(self._folder):
            raise ValueError("--state-dir must lie outside the watched folder")
        # Watchers of other folders may share the state folder.
        name = hashlib.sha256(os.fsencode(self._folder)).hexdigest()[:12]
        (own := state_dir / f"{new.procedure}-{name}").mkdir(parents=True, exist_ok=True)
        self._ledger, self._spool = Ledger(own / "ledger.db"), Spool(own / "spool")
        self._courier = Courier(client, new, self._ledger, self._spool)
        self._waiting: dict[Path, _Waiting] = {}
        self._complaints: set[tuple[object, str]] = set()

    def run(self, lifetime: Supervisor) -> None:
        _log.info("watching for %s recordings", self._procedure)
        while True:
            self.poll(lifetime)
            lifetime.pause(min(self._quiet_seconds / 4, _MAX_POLL_SECONDS))

    def poll(self, lifetime: Supervisor) -> None:
        self._courier.catch_up()
        present = list(candidates_in(self._folder, self._cannot_list))
        self._waiting = {path: self._waiting[path] for path in self._waiting.keys() & present}
        for path in present:
            lifetime.pause()
            if self._consider(path):
                self._courier.catch_up()

    def _consider(self, path: Path) -> bool:
        """Whether the file was dealt with. One file's trouble must not stop the others."""
        try:
            return (look := self._quiet_look(path)) is not None and self._take(path, look)
        except FileNotFoundError:
            pass
        except OSError as error:
            self._complain_once(path, f"cannot take a file, and will keep trying: {error.strerror}")
        except Exception as error:
            self._complain_once(path, f"failed on a file, and will retry: {type(error).__name__}")
        return False

    def _quiet_look(self, path: Path) -> Look | None:
        """None unless the file is yet to be dealt with, and has been still for long enough."""
        settled, waiting = self._ledger.settled_look(path), self._waiting.get(path)
        look = Look.at(path, settled)
        if look == settled:
            return None
        if waiting and waiting.look == look:
            is_quiet = time.monotonic() - waiting.since_seconds >= self._quiet_seconds
            return look if is_quiet else None
        self._waiting[path] = _Waiting(look, time.monotonic())
        return None

    def _take(self, path: Path, look: Look) -> bool:
        """The file is settled last, so that a kill at any step only repeats the steps."""
        copy = self._spool.copy(path)
        if Look.at(path) != look:
            return False
        try:
            fingerprint = read_fingerprint(copy, self._procedure)
        except RefusedError as refusal:
            if refusal.cause is Cause.UNREADABLE_FILE:
                raise
            message = "passed over a file of %d bytes until it changes: %s"
            _log.error(message, look.size_bytes, refusal)
        else:
            self._spool.keep(fingerprint.procedure_id)
            self._ledger.add(fingerprint)
        self._ledger.settle(path, look)
        del self._waiting[path]
        return True

    def _cannot_list(self, error: OSError) -> None:
        self._complain_once(error.filename, f"cannot look into a folder: {error.strerror}")

    def _complain_once(self, subject: object, message: str) -> None:
        if (subject, message) not in self._complaints:
            self._complaints.add((subject, message))
            _log.error("%s", message)
