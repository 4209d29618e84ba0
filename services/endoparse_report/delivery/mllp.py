"""An integration engine that takes HL7 v2 over MLLP."""

import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Literal, NamedTuple

from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.export.options import Hl7Options, Options
from endoparse_report.delivery.base import TcpDestination, require_one_patient
from endoparse_report.delivery.errors import DeliveryError

_START, _END = b"\x0b", b"\x1c\r"
_MAX_ANSWER_BYTES = 2**24
# The character after "MSA" is the receiver's field separator.
_ACKNOWLEDGMENT = re.compile(rb"[\r\n]MSA(?P<bar>\W)(?P<code>[AC][AER])(?P=bar)(?P<id>\w*)")


class _Failure(NamedTuple):
    meaning: str
    is_retryable: bool
    is_rejected: bool


# By acknowledgment code. HL7's original mode has only AE and AR, so AR also stands for an outage.
_FAILURES = {
    "AE": _Failure("it met an error, and may have filed part of the message", False, False),
    "AR": _Failure("it rejected the message, or is down", True, True),
    "CE": _Failure("it could not store the message", True, True),
    "CR": _Failure("it does not accept this kind of message", False, True),
}


class MllpDestination(TcpDestination, Hl7Options):
    kind: Literal["mllp"] = "mllp"

    @property
    def needs_pictures(self) -> bool:
        return self.attach_pdf

    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        require_one_patient(document)
        return render(Format.HL7, document, pictures, Options(hl7=self))

    def send(self, payload: bytes) -> None:
        code = self._exchange(payload)
        if failure := _FAILURES.get(code):
            message = f"the receiver answered {code}: {failure.meaning}"
            raise DeliveryError(message, failure.is_retryable, failure.is_rejected)

    def _exchange(self, payload: bytes) -> str:
        """Send the message and return its acknowledgment code.

        Each message has its own connection, so a late answer is never matched to the next message.
        """
        deadline = time.monotonic() + self.timeout_seconds
        try:
            with ExitStack() as stack:
                address = (self.host, self.port)
                connection = stack.enter_context(
                    socket.create_connection(address, self.timeout_seconds)
                )
                if self.tls:
                    secured = self.tls.context().wrap_socket(connection, server_hostname=self.host)
                    connection = stack.enter_context(secured)
                _set_timeout(connection, deadline)
                connection.sendall(_START + payload + _END)
                return _find_acknowledgment(
                    payload.split(b"|", 10)[9], _read_frames(connection, deadline)
                )
        except TimeoutError:
            problem = f"no acknowledgment within {self.timeout_seconds:g} s"
        except ssl.SSLError as error:
            problem = f"TLS failed ({error.reason})"
        except OSError as error:
            problem = f"the connection failed ({type(error).__name__})"
        raise DeliveryError(problem, is_retryable=True)


def _find_acknowledgment(control_id: bytes, frames: Iterator[bytes]) -> str:
    for frame in frames:
        found = _ACKNOWLEDGMENT.search(frame)
        if found is None:
            raise DeliveryError("the answer was not an HL7 acknowledgment", is_retryable=True)
        code = found["code"].decode()
        # An engine that cannot read a message cannot quote its control id either.
        if found["id"] == control_id or not (found["id"] or code in ("AA", "CA")):
            return code
    raise DeliveryError("the receiver hung up without acknowledging the message", is_retryable=True)


def _read_frames(connection: socket.socket, deadline: float) -> Iterator[bytes]:
    """Yield whole MLLP frames, however they are split into packets, until the receiver hangs up."""
    pending = b""
    while len(pending) < _MAX_ANSWER_BYTES:
        _set_timeout(connection, deadline)
        if not (received := connection.recv(2**16)):
            return
        *frames, pending = (pending + received).split(_END)
        yield from frames
    raise DeliveryError("the answer was too long to be an acknowledgment", is_retryable=True)


def _set_timeout(connection: socket.socket, deadline: float) -> None:
    """Time out at the deadline. With a fixed timeout per read, a slow trickle would never end."""
    left_seconds = deadline - time.monotonic()
    if left_seconds <= 0:
        raise TimeoutError
    connection.settimeout(left_seconds)
