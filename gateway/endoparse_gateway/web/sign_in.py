"""What the page needs to know in order to sign a person in at the identity provider."""

from typing import Any

from endoparse_api.errors import ApiError
from endoparse_gateway.auth.oidc import OidcProvider
from endoparse_runtime.settings import ServiceSettings

_ENDPOINTS = ("issuer", "authorization_endpoint", "token_endpoint", "end_session_endpoint")


class SignIn:
    def __init__(self, settings: ServiceSettings, provider: OidcProvider | None) -> None:
        self._client = {"client_id": settings.oidc_client_id, "scope": settings.oidc_scope}
        self._provider = provider if settings.oidc_client_id else None

    def describe(self) -> dict[str, Any] | None:
        """The settings for the page's OIDC client, or None if it has none. This may block."""
        if self._provider is None:
            return None
        found = self._provider.discovery
        metadata = {name: found[name] for name in _ENDPOINTS if name in found}
        return {**self._client, "authority": found.get("issuer"), "metadata": metadata}

    def find_token_endpoint(self) -> str | None:
        """The only address on another site that the page calls. This may block."""
        try:
            described = self.describe()
        except ApiError:
            # The page must load while the provider is down, because a key still works then.
            return None
        return described["metadata"].get("token_endpoint") if described else None
