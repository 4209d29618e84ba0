"""What every kind of destination has and does."""

import ssl
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, FilePath, model_validator

from endoparse.errors import Cause, RefusedError
from endoparse.export.document import Document
from endoparse.record import Record
from endoparse.timeline.timeline import Reason
from endoparse.validation import explained


class Setting(Record):
    # A misspelt "tls" would otherwise send in the clear. An error must not quote a secret.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Tls(Setting):
    """The receiver's certificate and name are always checked."""

    # Trusted in place of the system's authorities.
    ca_file: FilePath | None = None
    # For a receiver that asks who is calling. The key may be in the certificate's file.
    certificate_file: FilePath | None = None
    key_file: FilePath | None = None

    @model_validator(mode="after")
    def _loads(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        try:
            self.context()
        except OSError as error:
            raise ValueError(f"the TLS files cannot be used: {error}") from error
        return self

    def context(self) -> ssl.SSLContext:
        """Reads the files anew, so that a renewed certificate needs no restart."""
        context = ssl.create_default_context(cafile=self.ca_file)
        if self.certificate_file:
            # With no password given, OpenSSL would wait for one to be typed.
            context.load_cert_chain(self.certificate_file, self.key_file, password="")
        return context


class BaseDestination(Setting):
    # Stands for the destination in the outbox, logs and metrics.
    name: Annotated[
        str,
        Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"),
        explained("a name is up to 63 letters, digits, dots, hyphens and underscores"),
    ]
    # Whether it gets every revision, or only those that a reviewer has signed.
    when: Literal["completed", "signed"] = "signed"
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 30

    @property
    def needs_pictures(self) -> bool:
        return False

    @abstractmethod
    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        """The bytes to keep and send. Raises `RefusedError` for a document that must not go."""

    @abstractmethod
    def send(self, payload: bytes) -> None:
        """One attempt. Returns once the receiver has accepted, or raises `DeliveryError`."""


def require_one_patient(document: Document) -> None:
    if document.report.problem is Reason.MULTIPLE_PROCEDURES:
        message = "a recording that holds several exams is not filed under one patient"
        raise RefusedError(Cause.MULTIPLE_PROCEDURES, message)
