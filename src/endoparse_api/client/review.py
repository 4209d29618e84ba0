"""The calls that state findings, add histology and sign reports."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from endoparse_api.client.connection import Connection
from endoparse_api.resources.histology import (
    Addenda,
    AddendumResource,
    HistologyResult,
    NewHistology,
)
from endoparse_api.resources.revisions import NewStatements, Revision
from endoparse_api.resources.statements import CurrentStatements


class ReviewCalls(Connection):
    def statements(self, procedure_id: uuid.UUID | str) -> CurrentStatements:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/statements")
        return CurrentStatements.model_validate_json(response.content)

    def patch_statements(
        self, procedure_id: uuid.UUID | str, etag: str | None = None, **fields: Any
    ) -> CurrentStatements:
        """Changes only the given fields of `Statements`. None clears one.

        If the procedure has no report yet, the statements wait for it.
        """
        response = self._call(
            "PATCH",
            f"/v1/procedures/{procedure_id}/statements",
            json=NewStatements(**fields).model_dump(mode="json", include=set(fields)),
            headers={"If-Match": etag} if etag else {},
        )
        return CurrentStatements.model_validate_json(response.content)

    def sign(self, procedure_id: uuid.UUID | str, etag: str) -> Revision:
        """Signs the latest revision. `etag` is the procedure's, as the signer saw it."""
        response = self._call(
            "POST",
            f"/v1/procedures/{procedure_id}/signatures",
            json={"etag": etag},
            headers={"Idempotency-Key": str(uuid.uuid4())},
        )
        return Revision.model_validate_json(response.content)

    def add_histology(
        self,
        procedure_id: uuid.UUID | str,
        results: Iterable[HistologyResult | Mapping[str, Any]],
        etag: str | None = None,
    ) -> tuple[AddendumResource, ...]:
        """Adds, corrects or retracts lesions' histology, and returns all the addenda."""
        response = self._call(
            "POST",
            f"/v1/procedures/{procedure_id}/addenda",
            json=NewHistology(results=tuple(results)).model_dump(mode="json"),
            headers={"If-Match": etag} if etag else {},
        )
        return Addenda.model_validate_json(response.content).addenda

    def addenda(self, procedure_id: uuid.UUID | str) -> tuple[AddendumResource, ...]:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/addenda")
        return Addenda.model_validate_json(response.content).addenda
