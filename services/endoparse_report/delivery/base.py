"""The settings and methods that every kind of destination has."""

import ssl
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, FilePath, model_validator

from endoparse.errors import Cause, RefusedError
from endoparse.export.dicom.records import ObjectChanges
from endoparse.export.document import Document
from endoparse.record import Record
from endoparse.timeline.timeline import Reason
from endoparse.validation import explain_pattern


class Setting(Record):
    # Refuse unknown fields, or a misspelt "tls" would send in the clear. Hide the input in errors,
    # because it may hold a secret.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Tls(Setting):
    """The receiver's certificate and name are always checked."""

    # The authorities to trust, in place of the system's.
    ca_file: FilePath | None = None
    # A client certificate, if the receiver asks for one. The key may be in the same file.
    certificate_file: FilePath | None = None
    key_file: FilePath | None = None

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        try:
            self.context()
        except OSError as error:
            raise ValueError(f"the TLS files cannot be used: {error}") from error
        return self

    def context(self) -> ssl.SSLContext:
        """Read the files again on each call, so that a renewed certificate needs no restart."""
        context = ssl.create_default_context(cafile=self.ca_file)
        if self.certificate_file:
            # With no password given, OpenSSL would wait for one to be typed.
            context.load_cert_chain(self.certificate_file, self.key_file, password="")
        return context


class BaseDestination(Setting):
    # Identifies the destination in the outbox, logs and metrics.
    name: Annotated[
        str,
        Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"),
        explain_pattern("a name is up to 63 letters, digits, dots, hyphens and underscores"),
    ]
    # "completed" sends each new report, and "signed" sends only signed ones.
    when: Literal["completed", "signed"] = "signed"
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 30

    @property
    def needs_pictures(self) -> bool:
        return False

    @property
    def removes_replaced_objects(self) -> bool:
        """If it does not, a person must remove the objects that a message replaces."""
        return True

    @property
    def max_attempt_seconds(self) -> float:
        """Long enough to connect, to write and to wait for the answer."""
        return 3 * self.timeout_seconds

    @abstractmethod
    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        """Render the bytes to send. Raise `RefusedError` if the document must not be sent."""

    @abstractmethod
    def send(self, payload: bytes) -> None:
        """Make one attempt. Return once the receiver has accepted, or raise `DeliveryError`."""

    def object_changes(self, payload: bytes) -> ObjectChanges | None:
        """The DICOM objects that the payload stores and replaces, if the receiver is a PACS."""
        return None

    def check(self) -> str:
        """Try what can be tried with no report. Describe the result, or raise `DeliveryError`."""
        return "it was not called"


class TcpDestination(BaseDestination):
    host: Annotated[
        str,
        Field(pattern=r"^[\w:-]{1,63}(\.[\w-]{1,63})*\.?$"),
        explain_pattern("a host is a name or an IP address, with no port"),
    ]
    port: Annotated[int, Field(ge=1, le=65535)]
    tls: Tls | None = None


def require_one_patient(document: Document) -> None:
    if document.report.problem is Reason.MULTIPLE_PROCEDURES:
        message = "a recording that holds several exams is not filed under one patient"
        raise RefusedError(Cause.MULTIPLE_PROCEDURES, message)
