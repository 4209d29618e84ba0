"""Orthanc, a real PACS, and dciodvfy, which checks an object against the DICOM standard."""

import io
import json
import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pydicom

from tests.support.checkout import require
from tests.support.processes import Process, free_port
from tests.support.servers import installed

AE_TITLE = "ORTHANC"


class Orthanc:
    """Its DICOM port is `port` on 127.0.0.1, and `http` calls its REST API.

    Orthanc listens on every address, so it runs in a network namespace that has only a loopback.
    socat relays to it through Unix sockets. `settings` are added to Orthanc's configuration.
    """

    def __init__(self, folder, **settings):
        root = installed("orthanc")
        self.folder, self.port = folder, free_port()
        # A socket's path has at most 107 bytes, which pytest's folders can exceed.
        self._sockets = Path(tempfile.mkdtemp(prefix="endoparse-orthanc-"))
        dicom, rest = self._sockets / "dicom", self._sockets / "rest"
        defaults = {
            "StorageDirectory": str(folder / "orthanc"),
            "DicomAet": AE_TITLE,
            "DicomCheckCalledAet": True,
            "DefaultEncoding": "Utf8",
            "SyncStorageArea": False,
            "HttpThreadsCount": 2,
        }
        (configuration := folder / "orthanc.json").write_text(json.dumps(defaults | settings))
        inside = f"""
            set -e
            ip link set lo up
            socat UNIX-LISTEN:{dicom},fork,unlink-early TCP:127.0.0.1:4242,nodelay &
            socat UNIX-LISTEN:{rest},fork,unlink-early TCP:127.0.0.1:8042,nodelay &
            exec {shlex.join(map(str, (root / "usr/sbin/Orthanc", configuration)))}
        """
        command = ["unshare", "--map-root-user", "--net", "sh", "-c", inside]
        self._server = Process(command, folder / "orthanc.log")
        self._server.is_ready = self._is_answering
        listen = f"TCP-LISTEN:{self.port},bind=127.0.0.1,fork,reuseaddr,nodelay"
        relay = ["socat", listen, f"UNIX-CONNECT:{dicom}"]
        # Stopping and starting this makes the PACS unreachable for a while.
        self.relay = Process(relay, folder / "relay.log", self.port)
        transport = httpx.HTTPTransport(uds=str(rest))
        self.http = httpx.Client(base_url="http://127.0.0.1", transport=transport, timeout=60)

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, self._sockets)
            for each in (self.http, self._server, self.relay):
                stack.enter_context(each)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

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

    def _is_answering(self):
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
