"""HAPI, the library under most integration engines, as a sender and a receiver of HL7 v2."""

import json
import subprocess
import threading

from tests.support.checkout import ROOT
from tests.support.order_feeds import Answer
from tests.support.servers import installed


def java_command(name):
    """The command that runs one of the programs in tests/servers/hapi."""
    options = ["-Xms512m", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]
    options += ["-cp", installed("hapi") / "*"]
    return ["java", *options, ROOT / "tests" / "servers" / "hapi" / f"{name}.java"]


def _start(name, *arguments, folder=None):
    command = [*java_command(name), *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder)


class HapiSender:
    """HAPI validates and encodes each message, and checks that the answer belongs to it."""

    def __enter__(self):
        self._java = _start("Sender")
        return self

    def __exit__(self, *_):
        self._java.kill()
        self._java.communicate()

    def send(self, port, text, values=None):
        """HAPI sets and escapes `values`, whose keys are paths such as PID-5-1."""
        request = {"port": port, "message": text, "values": values or {}}
        self._java.stdin.write(json.dumps(request).encode() + b"\n")
        self._java.stdin.flush()
        return Answer(**json.loads(self._java.stdout.readline()))


class HapiReceiver:
    """For each ORU that HAPI accepts, `received` gets the fields at `paths`, and "OBX"."""

    def __init__(self, folder, *paths):
        self._folder, self._paths, self.received = folder, paths, []

    def __enter__(self):
        # HAPI writes a counter into its working folder.
        self._java = _start("Receiver", *self._paths, folder=self._folder)
        self.port = int(self._java.stdout.readline())
        # HAPI prints before it answers, and more than a pipe holds.
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        return self

    def __exit__(self, *_):
        """Every message that HAPI has answered is then in `received`."""
        self._java.kill()
        self._reader.join()
        self._java.communicate()

    def settings(self, **more):
        """An entry of `ENDOPARSE_DESTINATIONS`."""
        return {"kind": "mllp", "name": "engine", "host": "127.0.0.1", "port": self.port} | more

    def _read(self):
        for line in self._java.stdout:
            self.received.append(json.loads(line))
