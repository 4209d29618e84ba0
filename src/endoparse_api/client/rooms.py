"""The calls by which a live room makes its statements."""

import uuid

from endoparse_api.client.connection import Connection
from endoparse_api.resources.rooms import StatedCecum


class RoomCalls(Connection):
    def state_cecum(self, procedure_id: uuid.UUID | str, at_seconds: float) -> float | None:
        """States the arrival at the cecum, in seconds from a live recording's first frame.

        Returns the time that counts, which is an earlier statement's if the exam has one.
        """
        response = self._call(
            "POST",
            f"/v1/procedures/{procedure_id}/cecum",
            json={"at_seconds": at_seconds},
            headers={"Idempotency-Key": str(uuid.uuid4())},
        )
        return StatedCecum.model_validate_json(response.content).at_seconds

    def undo_cecum(self, procedure_id: uuid.UUID | str, at_seconds: float) -> None:
        """Takes back the time that `state_cecum` returned."""
        url = f"/v1/procedures/{procedure_id}/cecum:undo"
        self._call("POST", url, json={"at_seconds": at_seconds})
