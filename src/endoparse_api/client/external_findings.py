"""The calls by which another system, such as a polyp detector, suggests findings."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from endoparse_api.client.connection import Connection
from endoparse_api.resources.external_findings import (
    Detection,
    ExternalFinding,
    ExternalFindings,
    NewExternalFindings,
)


class ExternalFindingCalls(Connection):
    def post_findings(
        self,
        procedure_id: uuid.UUID | str,
        system: str,
        findings: Iterable[Detection | Mapping[str, Any]],
    ) -> None:
        body = NewExternalFindings(system=system, findings=tuple(findings)).model_dump(mode="json")
        self._call("POST", f"/v1/procedures/{procedure_id}/external-findings", json=body)

    def external_findings(self, procedure_id: uuid.UUID | str) -> tuple[ExternalFinding, ...]:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/external-findings")
        return ExternalFindings.model_validate_json(response.content).findings
