"""Roles, API keys, accounts and the audit record."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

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
    # As READ, but only for the caller's own exams. It limits the caller's other roles too.
    READ_OWN = "read_own"
    # Passing on what other systems know of an exam. It cannot sign, and sees no video.
    MATCH = "match"
    REVIEW = "review"
    # Frames from outside the body can show a face.
    SEE_OUTSIDE = "see_outside"
    ADMIN = "admin"


_INCLUDED_ROLES = {Role.REVIEW: Role.MATCH, Role.READ_OWN: Role.READ}


def with_included_roles(roles: Iterable[Role]) -> frozenset[Role]:
    """The roles whose methods a caller with these roles may call."""
    return frozenset(each for role in roles for each in (role, _INCLUDED_ROLES.get(role, role)))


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


class Account(Record):
    """A person who has signed in, or a key that has been linked to an endoscopist."""

    actor: str
    name: str | None
    staff_id: str | None
    endoscopist_id: str | None
    endoscopist: str | None
    # False if the endoscopist, if any, was found by the staff id.
    is_linked: bool


class Accounts(Record):
    accounts: tuple[Account, ...]


class AccountLink(RequestRecord):
    actor: Annotated[
        Text, Field(pattern=r"^(oidc|key):."), explain_pattern("give oidc:SUBJECT or key:NAME")
    ]
    endoscopist_id: UUID | None = None


class AuditQuery(PageQuery):
    actor: Text | None = None
    target: Text | None = None


class AuditRecord(Record):
    at: datetime
    actor: str
    action: str
    target: str
    source: str | None = None


class AuditPage(Record):
    records: tuple[AuditRecord, ...]
    next_page_token: str | None
