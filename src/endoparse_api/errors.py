"""The reasons why a call or a procedure fails, and the gRPC and HTTP status of each."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Self

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status
from pydantic_core import ErrorDetails

from endoparse.errors import RefusedError
from endoparse.validation import describe_errors

_DOMAIN = "endoparse"


class ErrorReason(StrEnum):
    """Programs may rely on these spellings."""

    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    NOT_FOUND = "NOT_FOUND"
    METHOD_NOT_ALLOWED = "METHOD_NOT_ALLOWED"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    WRONG_STATE = "WRONG_STATE"
    REPORT_NOT_READY = "REPORT_NOT_READY"
    VIDEO_NOT_READY = "VIDEO_NOT_READY"
    NO_FEATURES = "NO_FEATURES"
    MEASURES_LESS = "MEASURES_LESS"
    RECORDING_EXPIRED = "RECORDING_EXPIRED"
    NO_PATIENT_ID = "NO_PATIENT_ID"
    NOTHING_INSIDE = "NOTHING_INSIDE"
    STALE_REVISION = "STALE_REVISION"
    WRONG_OFFSET = "WRONG_OFFSET"
    SUPERSEDED = "SUPERSEDED"
    SOURCE_BUSY = "SOURCE_BUSY"
    UNAVAILABLE = "UNAVAILABLE"
    INTERNAL = "INTERNAL"
    # These say what is wrong with a recording. `endoparse analyze` uses the same names.
    EMPTY_FILE = "EMPTY_FILE"
    NOT_VIDEO = "NOT_VIDEO"
    PLAYLIST = "PLAYLIST"
    UNDECODABLE = "UNDECODABLE"
    AMBIGUOUS_STREAMS = "AMBIGUOUS_STREAMS"
    OVER_LIMIT = "OVER_LIMIT"
    BAD_TIME = "BAD_TIME"
    BAD_LIST = "BAD_LIST"
    # These appear only as a procedure's `error`, never as the failure of a call.
    NO_FRAMES = "NO_FRAMES"
    RECORDING_LOST = "RECORDING_LOST"
    BAD_BUNDLE = "BAD_BUNDLE"
    MESSAGE_TOO_LARGE = "MESSAGE_TOO_LARGE"

    @classmethod
    def from_text(cls, text: str) -> "ErrorReason":
        """Returns INTERNAL for an unknown reason, which may come from a later release."""
        return cls.__members__.get(text, cls.INTERNAL)


_Code, _R = grpc.StatusCode, ErrorReason
_BAD_INPUT = (_Code.INVALID_ARGUMENT, 422)
_STATUSES = {
    _R.UNAUTHENTICATED: (_Code.UNAUTHENTICATED, 401),
    _R.PERMISSION_DENIED: (_Code.PERMISSION_DENIED, 403),
    _R.NOT_FOUND: (_Code.NOT_FOUND, 404),
    _R.METHOD_NOT_ALLOWED: (_Code.UNIMPLEMENTED, 405),
    _R.ALREADY_EXISTS: (_Code.ALREADY_EXISTS, 409),
    _R.WRONG_STATE: (_Code.FAILED_PRECONDITION, 409),
    _R.REPORT_NOT_READY: (_Code.FAILED_PRECONDITION, 409),
    _R.VIDEO_NOT_READY: (_Code.FAILED_PRECONDITION, 409),
    _R.NO_FEATURES: (_Code.FAILED_PRECONDITION, 409),
    _R.MEASURES_LESS: (_Code.FAILED_PRECONDITION, 409),
    _R.NO_PATIENT_ID: (_Code.FAILED_PRECONDITION, 409),
    _R.NOTHING_INSIDE: (_Code.FAILED_PRECONDITION, 409),
    _R.SOURCE_BUSY: (_Code.FAILED_PRECONDITION, 409),
    _R.STALE_REVISION: (_Code.ABORTED, 409),
    _R.SUPERSEDED: (_Code.ABORTED, 409),
    _R.WRONG_OFFSET: (_Code.OUT_OF_RANGE, 409),
    _R.RECORDING_EXPIRED: (_Code.FAILED_PRECONDITION, 410),
    _R.OVER_LIMIT: (_Code.INVALID_ARGUMENT, 413),
    _R.UNAVAILABLE: (_Code.UNAVAILABLE, 503),
    _R.INTERNAL: (_Code.INTERNAL, 500),
    _R.RECORDING_LOST: (_Code.DATA_LOSS, 500),
    _R.BAD_BUNDLE: (_Code.INTERNAL, 500),
}
# These codes mean an outage if they come with no reason. gRPC gives INTERNAL for a write to a call
# that has just broken.
_OUTAGE_CODES = (_Code.UNAVAILABLE, _Code.DEADLINE_EXCEEDED, _Code.CANCELLED, _Code.INTERNAL)


class ApiError(Exception):
    """The message is one line, and never holds anything that a caller sent."""

    def __init__(self, reason: ErrorReason, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message

    def __str__(self) -> str:
        return self.message

    @property
    def is_outage(self) -> bool:
        """Whether the same call may succeed later."""
        return self.reason is ErrorReason.UNAVAILABLE

    @property
    def http_status(self) -> int:
        return _STATUSES.get(self.reason, _BAD_INPUT)[1]

    @property
    def grpc_status(self) -> grpc.Status:
        code = _STATUSES.get(self.reason, _BAD_INPUT)[0]
        detail = AnyMessage()
        detail.Pack(error_details_pb2.ErrorInfo(reason=self.reason, domain=_DOMAIN))
        status = status_pb2.Status(code=code.value[0], message=self.message, details=[detail])
        return rpc_status.to_status(status)

    @classmethod
    def from_refusal(cls, refusal: RefusedError) -> Self:
        reason = ErrorReason.__members__.get(refusal.cause.name, ErrorReason.INVALID_ARGUMENT)
        return cls(reason, refusal.message)

    @classmethod
    def from_validation_errors(cls, errors: Iterable[ErrorDetails]) -> Self:
        """Says which fields are wrong and how, but not what they held."""
        return cls(ErrorReason.INVALID_ARGUMENT, describe_errors(errors))

    @classmethod
    def from_rpc_error(cls, error: Any) -> Self:
        """Converts the error that a gRPC call raised."""
        for key, value in error.trailing_metadata() or ():
            if key == "grpc-status-details-bin":
                status, info = status_pb2.Status.FromString(value), error_details_pb2.ErrorInfo()
                if any(detail.Unpack(info) for detail in status.details):
                    return cls(ErrorReason.from_text(info.reason), status.message)
        if error.code() in _OUTAGE_CODES:
            return cls(ErrorReason.UNAVAILABLE, "a service is not answering; try again shortly")
        return cls(ErrorReason.INTERNAL, f"a call between services failed: {error.code().name}")
