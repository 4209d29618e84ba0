"""Gets and renews an access token with OAuth 2.0's client credentials grant (RFC 6749, 4.4)."""

import time
from typing import Annotated
from urllib.parse import quote_plus

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    HttpUrl,
    PositiveFloat,
    PrivateAttr,
    SecretStr,
    ValidationError,
)

from endoparse.context import Text
from endoparse_report.delivery.base import Setting
from endoparse_report.delivery.errors import DeliveryError

_RENEW_EARLY_SECONDS = 60
# Only these are repeated in an error. The rest of an answer could quote the secret.
_ERROR_CODES = ("invalid_client", "invalid_request", "invalid_scope", "unauthorized_client")


def _check_token(token: SecretStr) -> SecretStr:
    if not all("!" <= each <= "~" for each in token.get_secret_value()):
        raise ValueError("a token is ASCII, with no space or line break")
    return token


Token = Annotated[SecretStr, AfterValidator(_check_token)]


class _Grant(BaseModel):
    access_token: Annotated[Token, Field(min_length=1)]
    # In seconds. Without it, a token is used until the FHIR server refuses it.
    expires_in: PositiveFloat | None = None


class ClientCredentials(Setting):
    token_url: HttpUrl = Field(repr=False)
    client_id: Text
    client_secret: SecretStr
    # Separated by spaces.
    scope: Text | None = None

    _token: SecretStr | None = PrivateAttr(None)
    _renew_at_epoch_seconds: float = PrivateAttr(0)

    def token(self, client: httpx.Client) -> SecretStr:
        if self._token is None or time.time() >= self._renew_at_epoch_seconds:
            asked_at_epoch_seconds, grant = time.time(), self._request_grant(client)
            lifetime_seconds = grant.expires_in or float("inf")
            usable_seconds = max(lifetime_seconds - _RENEW_EARLY_SECONDS, lifetime_seconds / 2)
            self._token = grant.access_token
            self._renew_at_epoch_seconds = asked_at_epoch_seconds + usable_seconds
        return self._token

    def forget_token(self) -> None:
        self._token = None

    def _request_grant(self, client: httpx.Client) -> _Grant:
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        # RFC 6749, 2.3.1: both are form-encoded before HTTP's basic scheme encodes them again.
        basic = quote_plus(self.client_id), quote_plus(self.client_secret.get_secret_value())
        try:
            response = client.post(str(self.token_url), data=form, auth=basic)
            if response.is_success:
                return _Grant.model_validate_json(response.content)
            codes = [f" ({each})" for each in _ERROR_CODES if f'"{each}"' in response.text]
            problem = f"answered HTTP {response.status_code}{''.join(codes)}"
        except ValidationError:
            problem = "gave no usable token"
        except (httpx.HTTPError, OSError) as error:
            problem = f"could not be reached ({type(error).__name__})"
        # The fault is not this message's. It is retried, so a corrected secret needs no replay.
        raise DeliveryError(f"the token server {problem}", is_retryable=True, is_rejected=True)
