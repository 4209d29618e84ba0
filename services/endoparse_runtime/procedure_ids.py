"""Validates procedure ids. They go into storage keys and logs, so only a UUID is accepted."""

import re

from endoparse_runtime.errors import no_such_procedure

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_procedure_id(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def parse_procedure_id(text: str) -> str:
    """Return the id in lower case. Raises `NOT_FOUND` if the text is not a UUID."""
    if not is_procedure_id(text.lower()):
        raise no_such_procedure()
    return text.lower()
