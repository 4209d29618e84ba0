"""Authenticates callers and checks their roles, for both REST and gRPC."""

import asyncio
import hmac
import logging
from collections.abc import Collection
from typing import NamedTuple

from endoparse.context import Provider
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.access import Role, with_included_roles
from endoparse_api.v1 import internal_pb2
from endoparse_gateway.auth.claims import read_person, read_roles
from endoparse_gateway.auth.oidc import OidcProvider
from endoparse_gateway.auth.roles import ROLES
from endoparse_gateway.upstream import Upstream, get_response
from endoparse_runtime.errors import outage
from endoparse_runtime.key_hashing import hash_key
from endoparse_runtime.rpc.caller import Caller
from endoparse_runtime.settings import ServiceSettings

_FIND_KEY = internal_pb2.DESCRIPTOR.services_by_name["RegistryService"].methods_by_name["FindKey"]
_GATEWAY = Caller(actor="gateway")
_log = logging.getLogger(__name__)


class Identity(NamedTuple):
    caller: Caller
    # The roles whose methods the caller may call.
    roles: frozenset[Role]


class Authorizer:
    def __init__(self, settings: ServiceSettings, upstream: Upstream) -> None:
        self.settings, self._upstream = settings, upstream
        self._is_open = not settings.requires_credentials
        admin_key, issuer = settings.admin_key, settings.oidc_issuer
        self._admin_hash = hash_key(admin_key.get_secret_value()) if admin_key else ""
        self.provider = OidcProvider(issuer, settings.oidc_audience or "") if issuer else None

    async def authorize(self, authorization: str | None, method: str) -> Caller:
        caller, roles = await self.authenticate(authorization)
        if ROLES[method] not in roles:
            _log.warning("refused %s to %s", method, caller.actor)
            raise ApiError(ErrorReason.PERMISSION_DENIED, f"this needs the role {ROLES[method]}")
        if self._is_open and method == "CreateKey":
            # An open server ignores keys, but whoever created one would think that it was
            # protected.
            message = "this server asks for no credentials; set ENDOPARSE_ADMIN_KEY first"
            raise ApiError(ErrorReason.WRONG_STATE, message)
        return caller

    async def authenticate(self, authorization: str | None) -> Identity:
        if self._is_open:
            return _identify("local", set(Role))
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            message = "give an API key or an access token, as `Authorization: Bearer`"
            raise ApiError(ErrorReason.UNAUTHENTICATED, message)
        if hmac.compare_digest(hash_key(token), self._admin_hash):
            return _identify("admin", set(Role))
        if self.provider and token.count(".") == 2:
            claims = await asyncio.to_thread(self.provider.verify, token)
            roles, person = read_roles(claims, self.settings), read_person(claims, self.settings)
            return _identify(f"oidc:{claims['sub']}", roles, person)
        request = internal_pb2.FindKeyRequest(secret_sha256=hash_key(token))
        try:
            key = await get_response(self._upstream.start(_FIND_KEY, _GATEWAY, request))
        except ApiError as error:
            if error.reason is ErrorReason.UNAUTHENTICATED:
                raise
            # The caller is not authenticated yet, so only the log says which service is down.
            _log.warning("cannot check a key: %s", error)
            raise outage("credentials cannot be checked just now; try again shortly") from error
        return _identify(f"key:{key.name}", set(map(Role, key.roles)))


def _identify(actor: str, roles: Collection[Role], person: Provider | None = None) -> Identity:
    """Roles add up, so `read` lifts the limit that `read_own` sets."""
    is_limited = Role.READ_OWN in roles and Role.READ not in roles
    caller = Caller(actor=actor, person=person, is_limited_to_own_exams=is_limited)
    return Identity(caller, with_included_roles(roles))
