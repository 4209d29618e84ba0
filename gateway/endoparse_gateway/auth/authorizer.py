"""Authenticates callers and checks their roles, for both REST and gRPC."""

import asyncio
import hmac
import logging
from typing import NamedTuple

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.access import Role, with_included_roles
from endoparse_api.v1 import internal_pb2
from endoparse_gateway.auth.oidc import OidcProvider
from endoparse_gateway.auth.roles import ROLES
from endoparse_gateway.upstream import Upstream, get_response
from endoparse_runtime.errors import outage
from endoparse_runtime.key_hashing import hash_key
from endoparse_runtime.settings import ServiceSettings

_FIND_KEY = internal_pb2.DESCRIPTOR.services_by_name["RegistryService"].methods_by_name["FindKey"]
_log = logging.getLogger(__name__)


class Caller(NamedTuple):
    # The caller's name in the audit record, and as the author of a revision.
    actor: str
    roles: frozenset[Role]


class Authorizer:
    def __init__(self, settings: ServiceSettings, upstream: Upstream) -> None:
        self._is_open, self._upstream = not settings.requires_credentials, upstream
        admin_key, issuer = settings.admin_key, settings.oidc_issuer
        self._admin_hash = hash_key(admin_key.get_secret_value()) if admin_key else ""
        audience, roles_claim = settings.oidc_audience or "", settings.oidc_roles_claim
        self._provider = OidcProvider(issuer, audience, roles_claim) if issuer else None

    async def authorize(self, authorization: str | None, method: str) -> Caller:
        caller = await self.authenticate(authorization)
        if ROLES[method] not in caller.roles:
            _log.warning("refused %s to %s", method, caller.actor)
            raise ApiError(ErrorReason.PERMISSION_DENIED, f"this needs the role {ROLES[method]}")
        if self._is_open and method == "CreateKey":
            # An open server ignores keys, but whoever created one would think that it was
            # protected.
            message = "this server asks for no credentials; set ENDOPARSE_ADMIN_KEY first"
            raise ApiError(ErrorReason.WRONG_STATE, message)
        return caller

    async def authenticate(self, authorization: str | None) -> Caller:
        if self._is_open:
            return Caller("local", frozenset(Role))
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            message = "give an API key or an access token, as `Authorization: Bearer`"
            raise ApiError(ErrorReason.UNAUTHENTICATED, message)
        if hmac.compare_digest(hash_key(token), self._admin_hash):
            return Caller("admin", frozenset(Role))
        if self._provider and token.count(".") == 2:
            subject, roles = await asyncio.to_thread(self._provider.verify, token)
            return Caller(f"oidc:{subject}", with_included_roles(r for r in Role if r in roles))
        request = internal_pb2.FindKeyRequest(secret_sha256=hash_key(token))
        try:
            key = await get_response(self._upstream.start(_FIND_KEY, "gateway", request))
        except ApiError as error:
            if error.reason is ErrorReason.UNAUTHENTICATED:
                raise
            # The caller is not authenticated yet, so only the log says which service is down.
            _log.warning("cannot check a key: %s", error)
            raise outage("credentials cannot be checked just now; try again shortly") from error
        return Caller(f"key:{key.name}", with_included_roles(map(Role, key.roles)))
