"""Accepts MLLP connections, and answers each frame in turn."""

import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from endoparse_connectors.access import AccessPolicy
from endoparse_runtime.supervisor import Supervisor

MAX_FRAME_BYTES = 2**23
_START, _END = b"\x0b", b"\x1c"
# What senders put between frames or before MSH, including UTF-8's byte order mark.
_PADDING = b"\0\r\n \xef\xbb\xbf"
_MAX_CONNECTIONS = 32
# The longest pause within a frame. Between frames an engine stays connected for days.
_STALL_SECONDS = 60
_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    content: bytes
    # Then `content` is only the start, which is enough to address the answer.
    is_too_long: bool = False
    is_unfinished: bool = False


# Returns the answer, or None to close the connection.
Answer: TypeAlias = Callable[[Frame], bytes | None]


def listen(access: AccessPolicy, port: int, answer: Answer, supervisor: Supervisor) -> None:
    """Run until the supervisor stops. A sender that is cut off sends its message again."""
    try:
        server = _Server(access, port, answer)
    except OSError as error:
        raise ValueError(f"cannot listen on {access.host} port {port}: {error.strerror}") from error
    with server:
        _log.info("listening for HL7 on %s port %d", *server.server_address[:2])
        while not supervisor.is_stopping:
            server.handle_request()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size, timeout = _MAX_CONNECTIONS, 0.5

    def __init__(self, access: AccessPolicy, port: int, answer: Answer) -> None:
        self._access, self._answer = access, answer
        self._free_places = threading.Semaphore(_MAX_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        super().__init__((access.host, port), socketserver.BaseRequestHandler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(_STALL_SECONDS)
        # Without this, a connection whose sender lost power would keep its place forever.
        request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        if not (connection := self._access.accept(request, client_address[0])):
            return
        with connection, suppress(OSError):
            if not self._free_places.acquire(blocking=False):
                _log.warning("refused a connection from %s: too many are open", client_address[0])
                return
            try:
                for frame in read_frames(connection):
                    if (answer := self._answer(frame)) is None:
                        return
                    connection.sendall(_START + answer + _END + b"\r")
            finally:
                self._free_places.release()


def read_frames(connection: socket.socket) -> Iterator[Frame]:
    """Yield each frame, however the frames are split into packets, until the sender hangs up."""
    pending = bytearray()

    def take(*, is_unfinished: bool = False) -> Frame:
        frame = Frame(
            bytes(pending.lstrip(_PADDING)), len(pending) > MAX_FRAME_BYTES, is_unfinished
        )
        pending.clear()
        return frame

    while True:
        try:
            received = connection.recv(2**16)
        except TimeoutError:
            if not pending.strip(_PADDING):
                continue
            received = b""
        if not received:
            if pending.strip(_PADDING):
                yield take(is_unfinished=True)
            return
        for index, piece in enumerate(received.split(_END)):
            if index:
                yield take()
            # The sender has abandoned whatever came before a start byte.
            if _START in piece:
                pending.clear()
            if len(pending) <= MAX_FRAME_BYTES:
                pending.extend(piece.rpartition(_START)[2])
