"""The calls about exams that arrive as several clips, and about their stills."""

from uuid import UUID

from endoparse_api.client.connection import Connection
from endoparse_api.resources.clips import ClipDescription, JoinedClips, NewStill, WaitingClips


class ClipCalls(Connection):
    def describe_clip(self, procedure_id: UUID | str, description: ClipDescription) -> None:
        """Call this before the upload, so that the server can join the clips of one exam."""
        body = description.model_dump(mode="json")
        self._call("PUT", f"/v1/procedures/{procedure_id}/clip-description", json=body)

    def add_still(self, still: NewStill) -> None:
        self._call("POST", "/v1/stills", json=still.model_dump(mode="json"))

    def waiting_clips(self, procedure_id: UUID | str) -> WaitingClips:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/waiting-clips")
        return WaitingClips.model_validate_json(response.content)

    def join_clip(
        self,
        procedure_id: UUID | str,
        other_id: UUID | str,
        etag: str | None = None,
        *,
        has_no_break: bool = False,
    ) -> UUID:
        """Returns the id of the procedure that remains, whose analysis has now begun."""
        body = {"other_id": str(other_id), "has_no_break": has_no_break, "etag": etag}
        url = f"/v1/procedures/{procedure_id}/waiting-clips:join"
        return JoinedClips.model_validate_json(
            self._call("POST", url, json=body).content
        ).procedure_id

    def keep_clip_apart(self, procedure_id: UUID | str, other_id: UUID | str) -> None:
        url = f"/v1/procedures/{procedure_id}/waiting-clips:keep-apart"
        self._call("POST", url, json={"other_id": str(other_id)})

    def accept_stills(self, procedure_id: UUID | str, etag: str) -> None:
        url = f"/v1/procedures/{procedure_id}/waiting-stills:accept"
        self._call("POST", url, json={"etag": etag})

    def decline_stills(self, procedure_id: UUID | str, etag: str) -> None:
        url = f"/v1/procedures/{procedure_id}/waiting-stills:decline"
        self._call("POST", url, json={"etag": etag})
