"""Programs that a test starts on 127.0.0.1, and ends by their process ids."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

_taken_ports = set()


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it during a restart."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 20
    while True:
        port = 10_000 + 1000 * worker + random.SystemRandom().randrange(1000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _taken_ports:
                _taken_ports.add(port)
                return port


def eventually(look, seconds=120, pause_seconds=0.1):
    """The first true value that `look` gives. The time limit is for a hang, not a speed goal."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {look.__qualname__}"
        time.sleep(pause_seconds)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """It has a process group of its own, so that a kill takes its children too."""

    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port = list(map(str, command)), log, port
        self.options = options
        self._child = None

    def start(self):
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        return self

    def ready(self):
        eventually(self._is_ready)
        return self

    def is_ready(self):
        return self.port is None or is_listening(self.port)

    def _is_ready(self):
        assert self.is_running, self.log.read_text()[-3000:]
        return self.is_ready()

    @property
    def is_running(self):
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self):
        return self._child.pid

    @property
    def peak_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def kill(self):
        if self.is_running:
            self.signal(signal.SIGKILL)
            self._child.wait()

    def stop(self):
        """Ask it to end, and give its exit status."""
        self._child.terminate()
        return self._child.wait(60)

    def __enter__(self):
        try:
            return self.start().ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()
