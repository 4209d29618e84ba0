"""The calls that create, read and change procedures and their reports."""

import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from endoparse.context import Context
from endoparse.report import Report
from endoparse_api.client.connection import OnProgress, PathLike, poll_pauses_seconds
from endoparse_api.client.uploads import UploadCalls
from endoparse_api.errors import ApiError
from endoparse_api.resources.procedures import (
    NewProcedure,
    ProcedurePage,
    ProcedureResource,
    ProcedureSearch,
    State,
)
from endoparse_api.resources.revisions import Revision, Revisions


class ProcedureCalls(UploadCalls):
    def submit(self, video: PathLike | Sequence[PathLike], **fields: Any) -> Report:
        """Creates a procedure from `fields`, uploads the video, and waits for the report."""
        procedure_id = self.create(**fields).id
        self.upload(procedure_id, video)
        self.wait(procedure_id)
        return self.report(procedure_id)

    def create(self, *, idempotency_key: str | None = None, **fields: Any) -> ProcedureResource:
        """`fields` are those of `NewProcedure`, of which only `procedure` is needed."""
        body = _build_body(NewProcedure, fields, exclude_none=True)
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        response = self._call("POST", "/v1/procedures", json=body, headers=headers)
        return ProcedureResource.model_validate_json(response.content)

    def get(self, procedure_id: uuid.UUID | str) -> ProcedureResource:
        response = self._call("GET", f"/v1/procedures/{procedure_id}")
        return ProcedureResource.model_validate_json(response.content)

    def procedures(self, **filters: Any) -> Iterator[ProcedureResource]:
        """Yields the matching procedures, newest first. `filters` are `ProcedureSearch` fields."""
        body = _build_body(ProcedureSearch, {"page_size": 500} | filters, exclude_none=True)
        while True:
            response = self._call("POST", "/v1/procedures:search", json=body)
            page = ProcedurePage.model_validate_json(response.content)
            yield from page.procedures
            if page.next_page_token is None:
                return
            body["page_token"] = page.next_page_token

    def update_context(
        self, procedure_id: uuid.UUID | str, context: Context, etag: str | None = None
    ) -> ProcedureResource:
        """Replaces the context. If the patient changes, the server withdraws deliveries."""
        body = context.model_dump(mode="json", exclude_unset=True)
        return self._change("PUT", f"/v1/procedures/{procedure_id}/context", body, etag)

    def patch_context(
        self, procedure_id: uuid.UUID | str, etag: str | None = None, **fields: Any
    ) -> ProcedureResource:
        """Changes only the given fields of `Context`, within `patient` too. None clears one."""
        body = _build_body(Context, fields, exclude_unset=True)
        return self._change("PATCH", f"/v1/procedures/{procedure_id}/context", body, etag)

    def add_recorded_context(self, procedure_id: uuid.UUID | str, header: Context) -> None:
        """Sends the DICOM header of another copy of the procedure's recording."""
        body = header.model_dump(mode="json", exclude_none=True)
        self._call("POST", f"/v1/procedures/{procedure_id}/recorded-contexts", json=body)

    def exclude(
        self, procedure_id: uuid.UUID | str, reason: str, etag: str | None = None
    ) -> ProcedureResource:
        """Takes the procedure out of the quality figures, and withdraws its deliveries."""
        url = f"/v1/procedures/{procedure_id}/exclusion"
        return self._change("PUT", url, {"reason": reason}, etag)

    def wait(
        self, procedure_id: uuid.UUID | str, on_progress: OnProgress | None = None
    ) -> ProcedureResource:
        """Returns once the analysis is done, and raises its error if it failed."""
        pauses_seconds = poll_pauses_seconds()
        while True:
            procedure = self.get(procedure_id)
            if procedure.error:
                raise ApiError(procedure.error.reason, procedure.error.message)
            if procedure.state is State.COMPLETED:
                return procedure
            if on_progress:
                on_progress(procedure.progress.done_seconds, procedure.progress.total_seconds)
            time.sleep(next(pauses_seconds))

    def report(self, procedure_id: uuid.UUID | str, revision: int | None = None) -> Report:
        return Report.model_validate_json(self.export(procedure_id, "json", revision))

    def export(
        self, procedure_id: uuid.UUID | str, format: str, revision: int | None = None
    ) -> bytes:
        query = {"format": format} | ({"revision": str(revision)} if revision else {})
        return self._call("GET", f"/v1/procedures/{procedure_id}/report", params=query).content

    def revisions(self, procedure_id: uuid.UUID | str) -> tuple[Revision, ...]:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/revisions")
        return Revisions.model_validate_json(response.content).revisions

    def download_redacted_video(self, procedure_id: uuid.UUID | str, path: PathLike) -> None:
        """Saves the redacted video, for research. This waits while the server encodes it."""
        self._download(f"/v1/procedures/{procedure_id}/redacted-video", Path(path))

    def download_whole_video(self, procedure_id: uuid.UUID | str, path: PathLike) -> None:
        """Saves the whole analysed range, outside the body too. This waits for the encoding."""
        self._download(f"/v1/procedures/{procedure_id}/whole-video", Path(path))

    def delete(self, procedure_id: uuid.UUID | str, etag: str | None = None) -> None:
        self._call("DELETE", f"/v1/procedures/{procedure_id}", headers=_if_match(etag))

    def cancel(self, procedure_id: uuid.UUID | str) -> None:
        """Erases a procedure whose recording has not been accepted."""
        self._call("POST", f"/v1/procedures/{procedure_id}:cancel")

    def _change(self, method: str, url: str, body: object, etag: str | None) -> ProcedureResource:
        response = self._call(method, url, json=body, headers=_if_match(etag))
        return ProcedureResource.model_validate_json(response.content)


def _build_body(
    record_type: type[BaseModel], fields: dict[str, Any], **dump_options: Any
) -> dict[str, Any]:
    """Validates the fields. Times are sent as written, so that the server applies its own zone."""
    body = record_type(**fields).model_dump(mode="json", **dump_options)
    return body | {
        name: str(fields[name])
        for name in ("performed_at", "performed_from", "performed_before")
        if fields.get(name)
    }


def _if_match(etag: str | None) -> dict[str, str]:
    return {"If-Match": etag} if etag else {}
