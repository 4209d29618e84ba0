"""DCMTK's Modality Worklist server."""

import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from pydicom import Dataset, dcmwrite

from endoparse.dates import now
from tests.support.processes import Process, free_port


def build_dataset(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def code(value, meaning):
    return [build_dataset(CodeValue=value, CodingSchemeDesignator="99SITE", CodeMeaning=meaning)]


def worklist_item(patient_id, accession_number, step=None, **attributes):
    """An endoscopy at 09:30 today, with what DCMTK needs to count an item as complete."""
    scheduled = {
        "Modality": "ES",
        "ScheduledStationAETitle": "ROOM1",
        "ScheduledProcedureStepID": "1",
        "ScheduledProcedureStepDescription": "Endoscopy",
        "ScheduledProcedureStepStartDate": f"{now():%Y%m%d}",
        "ScheduledProcedureStepStartTime": "0930",
    }
    defaults = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": patient_id,
        "PatientName": "Test^Patient",
        "AccessionNumber": accession_number,
        "StudyInstanceUID": "2.25.1",
        "RequestedProcedureID": "1",
        "RequestedProcedureDescription": "Endoscopy",
        "ScheduledProcedureStepSequence": [build_dataset(**scheduled | (step or {}))],
    }
    return build_dataset(**defaults | attributes)


class Worklist:
    """wlmscpfs binds every address, so it has a network of its own, and a relay on 127.0.0.1."""

    def __init__(self, folder, *options):
        self.port, self._items = free_port(), folder / "worklists" / "WORKLIST"
        self._items.mkdir(parents=True)
        (self._items / "lockfile").touch()
        # A socket's path must be short.
        self._socket = Path(tempfile.mkdtemp()) / "worklist"
        server = ["wlmscpfs", "--single-process", *options, "-dfp", str(self._items.parent), "104"]
        inside = f"""
            set -e
            ip link set lo up
            socat UNIX-LISTEN:{self._socket},fork TCP:127.0.0.1:104,nodelay &
            exec {shlex.join(server)}
        """
        command = ["unshare", "--map-root-user", "--net", "sh", "-c", inside]
        self._server = Process(command, folder / "worklist.log")
        listen = f"TCP-LISTEN:{self.port},bind=127.0.0.1,fork,reuseaddr,nodelay"
        command = ["socat", listen, f"UNIX-CONNECT:{self._socket}"]
        # Killing and starting this makes the worklist unreachable for a while.
        self.relay = Process(command, folder / "worklist-relay.log")
        self.relay.is_ready = self._is_answering

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, self._socket.parent)
            stack.enter_context(self._server)
            stack.enter_context(self.relay)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def site_text(self):
        """The site file's table for this worklist."""
        address = f'host = "127.0.0.1"\nport = {self.port}\nae_title = "WORKLIST"'
        return f"[worklist]\n{address}\npoll_seconds = 0.2\n"

    def put(self, name, item):
        dcmwrite(self._items / "new", item, implicit_vr=False, little_endian=True)
        (self._items / "new").replace(self._items / f"{name}.wl")

    def remove(self, name):
        (self._items / f"{name}.wl").unlink()

    def _is_answering(self):
        command = ["/usr/bin/echoscu", "-aec", "WORKLIST", "127.0.0.1", str(self.port)]
        return subprocess.run(command, capture_output=True).returncode == 0
