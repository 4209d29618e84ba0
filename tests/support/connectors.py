"""Recordings that no server has seen, and the commands that bring them to one."""

import random
import subprocess
import uuid

from endoparse_api import Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_connectors.folder.watcher import Watcher
from endoparse_runtime.supervisor import Supervisor
from tests.support.dicom import write_dicom
from tests.support.processes import Process, eventually
from tests.support.systems import ENDOPARSE, environment_variables
from tests.support.videos import numbered, write

_starts_seconds = iter(random.Random(0).sample(range(600), 600))


def new_video(path, seconds=4, **options):
    """Its frames are like no other's. It shows no endoscopy, which intake does not look for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return write(path, numbered, seconds, start_seconds=next(_starts_seconds), **options)


def new_dicom(path, **attributes):
    return write_dicom(path, [new_video(path, container_format="mp4").read_bytes()], **attributes)


def run_command(*arguments, token=None, **options):
    variables = environment_variables({"token": token or ""})
    command = [ENDOPARSE, *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, **options)


class Room(Process):
    """`watch` or `receive`, for a unit of its own."""

    def __init__(self, system, folder, *arguments, port=None, token=None):
        self.system, self.unit, self.state_dir = system, uuid.uuid4().hex, folder / "state"
        options = ["--server", system.url, "--unit", self.unit, "--model", "phantom"]
        command = [ENDOPARSE, *arguments, *options, "--state-dir", self.state_dir]
        variables = environment_variables({"token": token or system.token or ""})
        super().__init__(command, folder / "room.log", port, env=variables)

    def procedures(self):
        return list(self.system.client.procedures(unit=self.unit))

    def says(self, words, times=1):
        eventually(lambda: self._is_ready() and self.log.read_text().count(words) >= times)

    def kept_bytes(self):
        return b"".join(each.read_bytes() for each in self.state_dir.rglob("*") if each.is_file())


class Desk:
    """A watcher that looks only when told to. A file is quiet once two looks agree."""

    def __init__(self, system, tmp_path, token=None):
        self.system, self.folder, self.unit = system, tmp_path / "share", uuid.uuid4().hex
        self.folder.mkdir()
        self.client = Client(system.url, token or system.token, patience_seconds=0)
        new = NewProcedure(procedure="colonoscopy", model="phantom", unit=self.unit)
        self._watcher = Watcher(self.folder, tmp_path / "state", self.client, new, 0)

    def look(self, times=2):
        for _ in range(times):
            self._watcher.poll(Supervisor())

    def settle(self):
        """Look until the watcher has nothing left to submit or to take back."""
        for _ in range(3):
            self.look()
            for each in self.procedures():
                self.system.finished(each.id)

    def procedures(self):
        return list(self.system.client.procedures(unit=self.unit))[::-1]

    def lengths_seconds(self):
        return [round(self.system.report(each.id).duration_seconds) for each in self.procedures()]
