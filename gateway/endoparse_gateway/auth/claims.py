"""Reads a person's name, staff id and roles from the claims of a verified token."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from endoparse.context import Provider, Text
from endoparse_api.resources.access import Role
from endoparse_runtime.settings import ServiceSettings

Claims = Mapping[str, Any]
_TEXT: TypeAdapter[str] = TypeAdapter(Text)


def read_roles(claims: Claims, settings: ServiceSettings) -> frozenset[Role]:
    """The roles that the token names, and those of its groups."""
    named = _find(claims, settings.oidc_roles_claim)
    named = named.split() if isinstance(named, str) else _as_list(named)
    # A group's name may hold spaces, and some providers give a single group without a list.
    groups = _as_list(_find(claims, settings.oidc_groups_claim))
    by_group = (roles for group, roles in settings.oidc_group_roles.items() if group in groups)
    return frozenset(role for role in Role if role in named).union(*by_group)


def read_person(claims: Claims, settings: ServiceSettings) -> Provider:
    """A name that comes in one piece is kept whole, as the family name."""
    family_name, given_name = _text(claims, "family_name"), _text(claims, "given_name")
    if not family_name:
        family_name = _text(claims, "name") or _text(claims, "preferred_username")
        given_name = None
    claim = settings.oidc_staff_id_claim
    staff_id = _text(claims, claim) if claim else None
    return Provider(id=staff_id, family_name=family_name, given_name=given_name)


def _find(claims: Claims, name: str) -> Any:
    """The claim's name may be a URL, as with Auth0, or a path with dots, as with Keycloak."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return found


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(claims: Claims, name: str) -> str | None:
    """None if the claim is missing, has several values, or is not fit to print in a report."""
    match _as_list(_find(claims, name)):
        case [str() | int() as value]:
            try:
                return _TEXT.validate_python(str(value))
            except ValidationError:
                return None
    return None
