"""Turns any error into an RFC 9457 problem details response."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.common import Problem
from endoparse_runtime.errors import to_api_error

MEDIA_TYPE = "application/problem+json"
HANDLED_ERRORS = (ApiError, RequestValidationError, HTTPException)

_REASONS = {
    404: ErrorReason.NOT_FOUND,
    405: ErrorReason.METHOD_NOT_ALLOWED,
    413: ErrorReason.OVER_LIMIT,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


async def handle_error(request: Request, error: Exception) -> Response:
    return problem_response(error)


def problem_response(error: Exception) -> Response:
    headers: dict[str, str] = {}
    if isinstance(error, RequestValidationError) and isinstance(error.body, bytes):
        message = "send the body as JSON, with `Content-Type: application/json`"
        error = ApiError(ErrorReason.INVALID_ARGUMENT, message)
    elif isinstance(error, RequestValidationError):
        error = ApiError.from_validation_errors(map(_drop_location_prefix, error.errors()))
    elif isinstance(error, HTTPException):
        headers |= error.headers or {}
        error = ApiError(
            _REASONS.get(error.status_code, ErrorReason.INVALID_ARGUMENT), error.detail
        )
    failure = to_api_error(error)
    status = failure.http_status
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=failure.message,
        reason=failure.reason,
    )
    return Response(
        problem.model_dump_json(), status, headers | _HEADERS.get(status, {}), MEDIA_TYPE
    )


def _drop_location_prefix(error: ErrorDetails) -> ErrorDetails:
    """Drops FastAPI's "body" or "query" prefix, unless the whole body or query is malformed."""
    part, *field = error["loc"]
    is_part_wrong = error["type"] == "json_invalid" or not (field or error["type"] == "value_error")
    return {**error, "loc": (part,) if is_part_wrong else tuple(field)}
