"""Verifies access tokens from the hospital's OIDC identity provider, and finds its endpoints."""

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
_NOT_ANSWERING = "the identity provider is not answering"


class OidcProvider:
    """Its first use may block, to fetch the provider's documents."""

    def __init__(self, issuer: str, audience: str) -> None:
        self._issuer, self._audience = issuer, audience

    def verify(self, token: str) -> dict[str, Any]:
        """Returns the token's claims."""
        try:
            return jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud", "sub"]},
                audience=self._audience,
                issuer=self._issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError as error:
            raise outage(_NOT_ANSWERING) from error
        except (jwt.PyJWTError, TypeError) as error:
            raise ApiError(ErrorReason.UNAUTHENTICATED, "the credential is not valid") from error

    @cached_property
    def discovery(self) -> dict[str, Any]:
        """The provider's discovery document, which lists its endpoints."""
        try:
            answer = httpx.get(discovery_url(self._issuer), timeout=_TIMEOUT_SECONDS)
            return dict(answer.raise_for_status().json())
        except (httpx.HTTPError, ValueError) as error:
            raise outage(_NOT_ANSWERING) from error

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        return jwt.PyJWKClient(self.discovery["jwks_uri"], timeout=_TIMEOUT_SECONDS)


def discovery_url(issuer: str) -> str:
    return f"{issuer.rstrip('/')}/.well-known/openid-configuration"
