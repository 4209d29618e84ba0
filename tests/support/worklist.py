"""DCMTK's Modality Worklist server."""

import subprocess

from pydicom import Dataset, dcmwrite

from endoparse.dates import now
from tests.support.isolation import IsolatedServer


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


class Worklist(IsolatedServer):
    def __init__(self, folder, *options):
        self._items = folder / "worklists" / "WORKLIST"
        self._items.mkdir(parents=True)
        (self._items / "lockfile").touch()
        command = ["wlmscpfs", "--single-process", *options, "-dfp", self._items.parent, 104]
        super().__init__(command, folder / "worklist.log", 104)

    def site_text(self):
        """The site file's table for this worklist."""
        address = f'host = "127.0.0.1"\nport = {self.port}\nae_title = "WORKLIST"'
        return f"[worklist]\n{address}\npoll_seconds = 0.2\n"

    def put(self, name, item):
        dcmwrite(self._items / "new", item, implicit_vr=False, little_endian=True)
        (self._items / "new").replace(self._items / f"{name}.wl")

    def remove(self, name):
        (self._items / f"{name}.wl").unlink()

    def is_answering(self):
        command = ["/usr/bin/echoscu", "-aec", "WORKLIST", "127.0.0.1", str(self.port)]
        return subprocess.run(command, capture_output=True).returncode == 0
