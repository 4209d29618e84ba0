"""A FHIR R4 server, which gets each revision as one transaction."""

from collections.abc import Mapping
from typing import Literal

from pydantic import SecretStr, field_validator

from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse_report.delivery.base import require_one_patient
from endoparse_report.delivery.http import HttpDestination


class FhirDestination(HttpDestination):
    """`url` is the server's base URL."""

    kind: Literal["fhir"] = "fhir"
    bearer_token: SecretStr | None = None

    @field_validator("bearer_token")
    @classmethod
    def _check_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not all("!" <= each <= "~" for each in token.get_secret_value()):
            raise ValueError("a token is ASCII, with no space or line break")
        return token

    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        require_one_patient(document)
        return render(Format.FHIR, document, options=Options(fhir_bundle="transaction"))

    def send(self, payload: bytes) -> None:
        media_type = Format.FHIR.media_type
        headers = {"Content-Type": f"{media_type}; charset=utf-8", "Accept": media_type}
        if self.bearer_token:
            headers["Authorization"] = f"Bearer {self.bearer_token.get_secret_value()}"
        self._post(payload, headers)
