"""Checks that the identity provider can be discovered, and publishes keys to verify tokens."""

from collections.abc import Iterator

import httpx
import jwt

from endoparse_cli.doctor.result import CheckResult
from endoparse_gateway.auth.oidc import discovery_url
from endoparse_runtime.settings import ServiceSettings

_FIX = "correct ENDOPARSE_OIDC_ISSUER; for a private authority, name its file in SSL_CERT_FILE"


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    if not (issuer := settings.oidc_issuer):
        yield CheckResult("not in use")
        return
    url = discovery_url(issuer)
    try:
        discovery = httpx.get(url).raise_for_status().json()
        # A token's issuer must match the setting exactly, including any trailing slash.
        if discovery["issuer"] != issuer:
            text = f"the provider calls itself {discovery['issuer']}"
            yield CheckResult(text, "set ENDOPARSE_OIDC_ISSUER to exactly that")
            return
        url = discovery["jwks_uri"]
        keys = jwt.PyJWKClient(url).get_signing_keys()
    except httpx.HTTPStatusError as error:
        yield CheckResult(f"{url} answers HTTP {error.response.status_code}", _FIX)
    except (httpx.HTTPError, httpx.InvalidURL, jwt.PyJWTError) as error:
        yield CheckResult(f"{url}: {error}", _FIX)
    except (ValueError, KeyError, TypeError):
        yield CheckResult(f"{url} is not a valid OpenID Connect document", _FIX)
    else:
        yield CheckResult(f"{issuer} publishes signing keys: {len(keys)}")
