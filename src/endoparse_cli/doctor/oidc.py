"""Whether the identity provider can be discovered, and has keys to check tokens with."""

from collections.abc import Iterator

import httpx
import jwt

from endoparse_cli.doctor.finding import Finding
from endoparse_gateway.auth.oidc import discovery_url
from endoparse_runtime.settings import ServiceSettings

_FIX = "correct ENDOPARSE_OIDC_ISSUER; for a private authority, name its file in SSL_CERT_FILE"


def check(settings: ServiceSettings) -> Iterator[Finding]:
    if not (issuer := settings.oidc_issuer):
        yield Finding("not in use")
        return
    url = discovery_url(issuer)
    try:
        found = httpx.get(url).raise_for_status().json()
        # A token's issuer is compared letter for letter, a last slash included.
        if found["issuer"] != issuer:
            text = f"the provider calls itself {found['issuer']}"
            yield Finding(text, "set ENDOPARSE_OIDC_ISSUER to exactly that")
            return
        url = found["jwks_uri"]
        keys = jwt.PyJWKClient(url).get_signing_keys()
    except httpx.HTTPStatusError as error:
        yield Finding(f"{url} answers HTTP {error.response.status_code}", _FIX)
    except (httpx.HTTPError, httpx.InvalidURL, jwt.PyJWTError) as error:
        yield Finding(f"{url}: {error}", _FIX)
    except (ValueError, KeyError, TypeError):
        yield Finding(f"{url} is not a provider's document", _FIX)
    else:
        yield Finding(f"{issuer} publishes signing keys: {len(keys)}")
