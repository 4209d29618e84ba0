"""The errors that services raise and tell apart."""

import logging

import grpc
from pydantic import ValidationError

from endoparse.errors import RefusedError
from endoparse_api.errors import ApiError, ErrorReason

_log = logging.getLogger(__name__)


class Stopping(BaseException):
    """Unwinds a thread at shutdown. It is no failure, so `except Exception` lets it by."""


def outage(what: str) -> ApiError:
    return ApiError(ErrorReason.UNAVAILABLE, what)


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.is_outage


def no_such_procedure() -> ApiError:
    return ApiError(ErrorReason.NOT_FOUND, "there is no such procedure")


def recording_expired() -> ApiError:
    return ApiError(ErrorReason.RECORDING_EXPIRED, "the recording has been removed for its age")


def is_not_found(error: ApiError) -> bool:
    """Work on a procedure may find at any step that it has been erased."""
    return error.reason is ErrorReason.NOT_FOUND


def to_api_error(error: BaseException) -> ApiError:
    """What to tell a caller, or to fail a procedure with. A fault of ours is logged."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RefusedError):
        return ApiError.from_refusal(error)
    if isinstance(error, ValidationError):
        return ApiError.from_validation_errors(error.errors())
    if isinstance(error, Stopping | grpc.RpcError):
        return outage("the call was cut off; try again shortly")
    _log.error("unexpected error", exc_info=error)
    return ApiError(ErrorReason.INTERNAL, "an unexpected error, which the server's log describes")
