"""Verifies access tokens from the hospital's OIDC identity provider."""

from functools import cached_property
from typing import Any

import httpx
import jwt

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_runtime.errors import outage

# HS256 and the like are left out: with them, the provider's public key could sign a forged token.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_CLOCK_SKEW_SECONDS = 30
_TIMEOUT_SECONDS = 10


class OidcProvider:
    def __init__(self, issuer: str, audience: str, roles_claim: str) -> None:
        self._issuer, self._audience, self._roles_claim = issuer, audience, roles_claim

    def verify(self, token: str) -> tuple[str, list[Any]]:
        """Returns the token's subject and roles. It may block to fetch the provider's keys."""
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud", "sub"]},
                audience=self._audience,
                issuer=self._issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except (httpx.HTTPError, jwt.PyJWKClientConnectionError) as error:
            raise outage("the identity provider is not answering") from error
        except (jwt.PyJWTError, TypeError) as error:
            raise ApiError(ErrorReason.UNAUTHENTICATED, "the credential is not valid") from error
        return claims["sub"], self._roles(claims)

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        url = discovery_url(self._issuer)
        found = httpx.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()
        return jwt.PyJWKClient(found["jwks_uri"], timeout=_TIMEOUT_SECONDS)

    def _roles(self, claims: dict[str, Any]) -> list[Any]:
        """The claim's name may be a URL, as with Auth0, or a path with dots, as with Keycloak."""
        found: Any = claims
        name = self._roles_claim
        for step in [name] if name in claims else name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return found.split() if isinstance(found, str) else found if isinstance(found, list) else []


def discovery_url(issuer: str) -> str:
    return f"{issuer.rstrip('/')}/.well-known/openid-configuration"
