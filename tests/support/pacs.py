"""Orthanc, a real PACS, and dciodvfy, which checks an object against the DICOM standard."""

import io
import json
import shutil
import subprocess
import tempfile
from contextlib import suppress

import httpx
import pydicom

from tests.support.checkout import require
from tests.support.isolation import IsolatedServer
from tests.support.servers import installed

AE_TITLE = "ORTHANC"
_DICOM_PORT, _REST_PORT = 4242, 8042


class Orthanc(IsolatedServer):
    """Its DICOM port is `port` on 127.0.0.1, and `http` calls its REST API.

    `settings` are added to Orthanc's configuration.
    """

    def __init__(self, folder, **settings):
        self.folder = folder
        defaults = {
            "StorageDirectory": str(folder / "orthanc"),
            "DicomAet": AE_TITLE,
            "DicomCheckCalledAet": True,
            "DefaultEncoding": "Utf8",
            "SyncStorageArea": False,
            "HttpThreadsCount": 2,
        }
        (configuration := folder / "orthanc.json").write_text(json.dumps(defaults | settings))
        command = [installed("orthanc") / "usr/sbin/Orthanc", configuration]
        super().__init__(command, folder / "orthanc.log", _DICOM_PORT, _REST_PORT)
        transport = httpx.HTTPTransport(uds=str(self.sockets[_REST_PORT]))
        self.http = httpx.Client(base_url="http://127.0.0.1", transport=transport, timeout=60)

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def settings(self, **more):
        """An entry of `ENDOPARSE_DESTINATIONS`."""
        address = {"host": "127.0.0.1", "port": self.port, "called_ae_title": AE_TITLE}
        return {"kind": "dicom", "name": "pacs"} | address | more

    def objects(self, **query):
        """The objects that match, such as `PatientID="P1"`, by their instance UIDs."""
        found = self.http.post("/tools/find", json={"Level": "Instance", "Query": query})
        files = [self._file(each) for each in found.raise_for_status().json()]
        return {each.SOPInstanceUID: each for each in map(pydicom.dcmread, files)}

    def remove(self, instance_uid):
        (found,) = self.http.post("/tools/lookup", content=instance_uid).json()
        self.http.delete(found["Path"]).raise_for_status()

    def _file(self, orthanc_id):
        return io.BytesIO(self.http.get(f"/instances/{orthanc_id}/file").raise_for_status().content)

    def is_answering(self):
        with suppress(httpx.TransportError):
            return self.http.get("/system").is_success
        return False


def dicom_errors(dataset):
    """The errors that dciodvfy finds in one object."""
    require(shutil.which("dciodvfy"), "run `make servers` first")
    with tempfile.NamedTemporaryFile(suffix=".dcm") as file:
        dataset.save_as(file.name)
        done = subprocess.run(["dciodvfy", file.name], capture_output=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    errors = [each for each in lines if each.startswith(("Error", "Abort"))]
    return errors or (lines if done.returncode else [])
