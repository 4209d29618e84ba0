"""Keeps a server that listens on every address to 127.0.0.1."""

import shlex
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.processes import Process, free_port


class IsolatedServer:
    """Runs `command` in a network namespace that has only a loopback.

    socat relays the Unix socket `sockets[port]` to each of the server's `ports`, and 127.0.0.1's
    `port` to the first of them. A subclass says when the server answers.
    """

    def __init__(self, command, log, *ports):
        # A socket's path has at most 107 bytes, which pytest's folders can exceed.
        self._folder = Path(tempfile.mkdtemp(prefix="endoparse-sockets-"))
        self.port, self.sockets = free_port(), {each: self._folder / str(each) for each in ports}
        relays = [
            f"socat UNIX-LISTEN:{path},fork,unlink-early TCP:127.0.0.1:{port},nodelay &"
            for port, path in self.sockets.items()
        ]
        script = ["set -e", "ip link set lo up", *relays, f"exec {shlex.join(map(str, command))}"]
        unshare = ["unshare", "--map-root-user", "--net", "sh", "-c", "\n".join(script)]
        self._server = Process(unshare, log)
        self._server.is_ready = self.is_answering
        listen = f"TCP-LISTEN:{self.port},bind=127.0.0.1,fork,reuseaddr,nodelay"
        relay = ["socat", listen, f"UNIX-CONNECT:{self.sockets[ports[0]]}"]
        # Killing and starting this makes the server unreachable for a while.
        self.relay = Process(relay, log.with_stem(f"{log.stem}-relay"), self.port)

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, self._folder)
            stack.enter_context(self.relay)
            stack.enter_context(self._server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def is_answering(self):
        raise NotImplementedError
