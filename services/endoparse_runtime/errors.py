"""The errors that the services share, and the conversion of any exception to an `ApiError`."""

import logging

import grpc
from pydantic import ValidationError

from endoparse.errors import RefusedError
from endoparse_api.errors import ApiError, ErrorReason

_log = logging.getLogger(__name__)


class Stopping(BaseException):
    """Ends a thread at shutdown. It is a `BaseException` so that `except Exception` ignores it."""


def outage(message: str) -> ApiError:
    """The error for a dependency that is down. Callers retry it, and no procedure fails."""
    return ApiError(ErrorReason.UNAVAILABLE, message)


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.is_outage


def no_such_procedure() -> ApiError:
    return ApiError(ErrorReason.NOT_FOUND, "there is no such procedure")


def recording_expired() -> ApiError:
    return ApiError(ErrorReason.RECORDING_EXPIRED, "the recording has been removed for its age")


def is_not_found(error: ApiError) -> bool:
    """A procedure can be erased at any moment, so any step of work on it can meet this error."""
    return error.reason is ErrorReason.NOT_FOUND


def to_api_error(error: BaseException) -> ApiError:
    """The error to give a caller or to fail a procedure with. An unexpected one is logged."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RefusedError):
        return ApiError.from_refusal(error)
    if isinstance(error, ValidationError):
        return ApiError.from_validation_errors(error.errors())
    if isinstance(error, Stopping | grpc.RpcError):
        return outage("the call was cut off; try again shortly")
    _log.error("unexpected error", exc_info=error)
    return ApiError(ErrorReason.INTERNAL, "an unexpected error occurred; see the server's log")
