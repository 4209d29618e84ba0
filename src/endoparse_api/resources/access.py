"""API keys, their roles, and the audit record."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from endoparse.context import Text
from endoparse.record import Record
from endoparse.validation import explain_pattern
from endoparse_api.resources.common import PageQuery, RequestRecord

KeyName = Annotated[
    str,
    Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$"),
    explain_pattern(
        "a key's name is up to 63 lower-case letters, digits, dots, hyphens and underscores"
    ),
]


class Role(StrEnum):
    SUBMIT = "submit"
    READ = "read"
    REVIEW = "review"
    # Frames from outside the body can show a face.
    SEE_OUTSIDE = "see_outside"
    ADMIN = "admin"


class NewKey(RequestRecord):
    name: KeyName
    roles: Annotated[tuple[Role, ...], Field(min_length=1)]


class Key(Record):
    name: str
    roles: tuple[Role, ...]
    created_at: datetime
    secret: str | None = None


class Keys(Record):
    keys: tuple[Key, ...]


class AuditQuery(PageQuery):
    actor: Text | None = None
    target: Text | None = None


class AuditRecord(Record):
    at: datetime
    actor: str
    action: str
    target: str


class AuditPage(Record):
    records: tuple[AuditRecord, ...]
    next_page_token: str | None
