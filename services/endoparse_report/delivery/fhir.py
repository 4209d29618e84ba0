"""A FHIR R4 server, which gets each revision as one transaction."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Literal, Self

import httpx
from pydantic import model_validator

from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse_report.delivery.base import require_one_patient
from endoparse_report.delivery.http import HttpDestination
from endoparse_report.delivery.oauth import ClientCredentials, Token


class FhirDestination(HttpDestination):
    """`url` is the server's base URL."""

    kind: Literal["fhir"] = "fhir"
    bearer_token: Token | None = None
    oauth: ClientCredentials | None = None
    attach_pdf: bool = False

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if self.oauth and self.bearer_token:
            raise ValueError("give oauth or bearer_token, but not both")
        if self.oauth and self.url.scheme == "https" and self.oauth.token_url.scheme != "https":
            raise ValueError("an https url needs an https token_url")
        return self

    @property
    def needs_pictures(self) -> bool:
        return self.attach_pdf

    @property
    def max_attempt_seconds(self) -> float:
        """With OAuth, an attempt may ask for a token and post the report, twice each."""
        return super().max_attempt_seconds * (4 if self.oauth else 1)

    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        require_one_patient(document)
        options = Options(fhir_bundle="transaction", fhir_attach_pdf=self.attach_pdf)
        return render(Format.FHIR, document, pictures, options)

    def send(self, payload: bytes) -> None:
        media_type = Format.FHIR.media_type
        self._post(payload, {"Content-Type": f"{media_type}; charset=utf-8", "Accept": media_type})

    def check(self) -> str:
        if self.oauth is None:
            return super().check()
        with self._open_client() as client:
            self.oauth.token(client)
        return "its token server grants a token"

    def _request(self, client: httpx.Client, payload: bytes, headers: Mapping[str, str]) -> int:
        status = super()._request(client, payload, {**headers, **self._authorization(client)})
        if self.oauth and status == HTTPStatus.UNAUTHORIZED:
            # A token can be revoked before it expires.
            self.oauth.forget_token()
            status = super()._request(client, payload, {**headers, **self._authorization(client)})
        return status

    def _authorization(self, client: httpx.Client) -> dict[str, str]:
        token = self.oauth.token(client) if self.oauth else self.bearer_token
        return {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
