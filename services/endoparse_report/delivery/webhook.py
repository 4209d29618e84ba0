"""A webhook, which is notified of each revision and fetches the report with its own key."""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from typing import Literal

from pydantic import SecretStr, field_validator

from endoparse.export.document import Document
from endoparse_report.delivery.http import HttpDestination

_MIN_KEY_BYTES = 24


class WebhookDestination(HttpDestination):
    """Requests are signed as the Standard Webhooks specification says, and hold no patient data."""

    kind: Literal["webhook"] = "webhook"
    secret: SecretStr

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        if len(_decode_secret(secret)) < _MIN_KEY_BYTES:
            raise ValueError(f"a secret is whsec_ and at least {_MIN_KEY_BYTES} bytes in base64")
        return secret

    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        event = {
            "id": document.control_id,
            "type": _event_type(document),
            "timestamp": document.updated_at.isoformat(),
            "data": {
                "procedure_id": document.procedure_id,
                "revision": document.revision,
                "status": document.report.status,
            },
        }
        return json.dumps(event).encode()

    def send(self, payload: bytes) -> None:
        # Sign at each attempt, because receivers reject a signature that is several minutes old.
        event_id, now = json.loads(payload)["id"], str(int(time.time()))
        digest = hmac.digest(
            _decode_secret(self.secret), f"{event_id}.{now}.".encode() + payload, "sha256"
        )
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        self._post(payload, headers)


def _event_type(document: Document) -> str:
    if document.is_withdrawn:
        return "report.withdrawn"
    # A receiver hears of each revision as "issued" first, even if it has been amended by then.
    is_amendment = any(
        not last.is_withdrawn
        and last.revision == document.revision
        and last.addenda != document.addenda
        for last in document.sent_before[-1:]
    )
    return "report.amended" if is_amendment else "report.issued"


def _decode_secret(secret: SecretStr) -> bytes:
    return base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)
