"""Receivers on 127.0.0.1 that take deliveries, and misbehave when told to.

Each is a context manager. `script` lists what to do with the next messages; once it is used up,
every message gets `otherwise`. `stop` and `start` take one down and bring it back on its port.
"""

import socketserver
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

# For either receiver: keep the message, then say nothing until stopped, or close the connection.
SLOW, HANG_UP = "slow", "hang up"
# For MLLP: accept a byte at a time; or accept some other message first, or instead.
SPLIT, STALE_FIRST, WRONG_ID = "split", "stale first", "wrong id"


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class _Receiver:
    def __init__(self, handler, otherwise, script, tls):
        self.script, self.otherwise = list(script), otherwise
        # Everything that arrived whole, whatever the answer was.
        self.received = []
        self.port, self._handler, self._tls, self._server = 0, handler, tls, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.stopping = threading.Event()
        self._server = _Server(("127.0.0.1", self.port), self._serve)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def take(self, message):
        """Keep the message, and say how to answer it."""
        behaviour = self.script.pop(0) if self.script else self.otherwise
        self.received.append(message)
        if behaviour == SLOW:
            self.stopping.wait()
        return behaviour

    def _serve(self, link, address, _):
        # A sender may give up, or be killed, at any moment.
        with suppress(OSError):
            secured = self._tls.wrap_socket(link, server_side=True) if self._tls else link
            with secured:
                self._handler(secured, address, self)


class MllpReceiver(_Receiver):
    """Behaviours are those above, or an acknowledgment code. `received` holds bytes."""

    def __init__(self, *script, tls=None):
        super().__init__(_answer_mllp, "AA", script, tls)

    @property
    def control_ids(self):
        return [message.split(b"|")[9].decode() for message in self.received]

    def settings(self, **more):
        return {"kind": "mllp", "name": "engine", "host": "127.0.0.1", "port": self.port} | more


def _answer_mllp(link, _, receiver):
    frame = b""
    while not frame.endswith(b"\x1c\r"):
        if not (more := link.recv(2**16)):
            return
        frame += more
    message = frame.partition(b"\x0b")[2][:-2]
    behaviour, control_id = receiver.take(message), message.split(b"|")[9]

    def acknowledgment(code, of):
        # Real engines quote the message in their errors, patient and all.
        echo = message.split(b"\r")[1].replace(b"|", b" ")
        header = b"MSH|^~\\&|||||20260101||ACK|1|P|2.5.1"
        return b"\x0b%s\rMSA|%s|%s|%s\r\x1c\r" % (header, code, of, echo)

    if behaviour == SPLIT:
        answer = acknowledgment(b"AA", control_id)
        for index in range(len(answer)):
            link.sendall(answer[index : index + 1])
            time.sleep(0.001)
    elif behaviour == STALE_FIRST:
        link.sendall(acknowledgment(b"AR", b"OTHER") + acknowledgment(b"AA", control_id))
    elif behaviour == WRONG_ID:
        link.sendall(acknowledgment(b"AA", b"OTHER"))
    elif behaviour not in (SLOW, HANG_UP):
        link.sendall(acknowledgment(behaviour.encode(), control_id))


class Post(NamedTuple):
    path: str
    # By name, in lower case.
    headers: dict[str, str]
    body: bytes


class HttpReceiver(_Receiver):
    """Behaviours are `SLOW`, `HANG_UP` or a status. `received` holds each `Post`."""

    def __init__(self, *script, tls=None):
        super().__init__(_AnswerHttp, 200, script, tls)

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}/in"


class _AnswerHttp(BaseHTTPRequestHandler):
    def do_POST(self):
        size_bytes = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size_bytes)) < size_bytes:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        behaviour = self.server.take(Post(self.path, headers, body))
        if behaviour not in (SLOW, HANG_UP):
            self.send_response(behaviour)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
