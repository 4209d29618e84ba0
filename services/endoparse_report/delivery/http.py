"""The base class of the destinations that receive an HTTP POST."""

import ssl
from collections.abc import Mapping
from http import HTTPStatus
from typing import Self

import httpx
from pydantic import Field, HttpUrl, model_validator

from endoparse_report.delivery.base import BaseDestination, Tls
from endoparse_report.delivery.errors import DeliveryError

# A FHIR server answers with a conflict when two transactions write the same Device at once.
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


class HttpDestination(BaseDestination):
    # Hidden from `repr`, because some receivers put a secret in their URL.
    url: HttpUrl = Field(repr=False)
    # Needed for a private certificate authority, or for a client certificate.
    tls: Tls | None = None

    @model_validator(mode="after")
    def _require_https_for_tls(self) -> Self:
        if self.tls and self.url.scheme != "https":
            raise ValueError("tls needs an https url")
        return self

    def _post(self, payload: bytes, headers: Mapping[str, str]) -> None:
        """Only 2xx is success. Redirects are not followed, as no operator chose their target."""
        try:
            with self._open_client() as client:
                status = self._request(client, payload, headers)
        except httpx.TimeoutException:
            problem = f"no answer within {self.timeout_seconds:g} s"
        except (httpx.HTTPError, OSError) as error:
            problem = f"the connection failed ({type(error).__name__})"
        else:
            if httpx.codes.is_success(status):
                return
            problem = f"the receiver answered HTTP {status}"
            is_retryable = httpx.codes.is_server_error(status) or status in _TRY_LATER
            # Only a 4xx proves that nothing was filed. A 5xx or a redirect can follow a write.
            raise DeliveryError(problem, is_retryable, httpx.codes.is_client_error(status))
        raise DeliveryError(problem, is_retryable=True)

    def _open_client(self) -> httpx.Client:
        trusted = self.tls.context() if self.tls else ssl.create_default_context()
        # Ignore proxies in the environment, which were not chosen to carry patients' records.
        return httpx.Client(verify=trusted, timeout=self.timeout_seconds, trust_env=False)

    def _request(self, client: httpx.Client, payload: bytes, headers: Mapping[str, str]) -> int:
        with client.stream("POST", str(self.url), content=payload, headers=headers) as response:
            return response.status_code
