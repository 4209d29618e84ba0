"""Procedure ids, which become storage keys and log fields, and the hashes that name API keys."""

import hashlib
import re

from endoparse_api.errors import ApiError, ErrorReason

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_procedure_id(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def checked_id(text: str) -> str:
    if not is_procedure_id(text.lower()):
        raise no_such_procedure()
    return text.lower()


def no_such_procedure() -> ApiError:
    return ApiError(ErrorReason.NOT_FOUND, "there is no such procedure")


def recording_expired() -> ApiError:
    return ApiError(ErrorReason.RECORDING_EXPIRED, "the recording has been removed for its age")


def is_gone(error: ApiError) -> bool:
    """Work on a procedure may find at any step that it has been erased."""
    return error.reason is ErrorReason.NOT_FOUND


def key_hash(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
