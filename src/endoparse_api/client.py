"""A small client of the REST API."""

import os
import ssl
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeAlias, TypeVar

import httpx
from pydantic import BaseModel
from tenacity import Retrying, retry_if_exception, wait_exponential

from endoparse.context import Context
from endoparse.report import Report
from endoparse.video.files.part_names import find_counters
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import (
    NewProcedure,
    ProcedurePage,
    ProcedureResource,
    ProcedureSearch,
    Recording,
    Revision,
    Revisions,
    State,
)

T = TypeVar("T")
PathLike: TypeAlias = str | os.PathLike[str]
# Receives the amount done and the total: bytes during an upload, and seconds of video during a
# wait.
OnProgress: TypeAlias = Callable[[float, float | None], None]

_BLOCK_BYTES = 2**20
_POLL_SECONDS = 0.25, 2.0
_LOST_RESPONSE_ERRORS = (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError)


class Client:
    """A client of one server. A call that fails raises `ApiError`.

    During an outage, calls are retried for up to `patience_seconds`. `token` is an API key or an
    OIDC access token. Pass `tls` for a private certificate authority or a client certificate. If a
    method is given an `etag`, the server refuses the change when the procedure has changed since
    that etag.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        patience_seconds: float = 120.0,
    ) -> None:
        self._retry_seconds = patience_seconds
        self._has_connected = False
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"} if token else None,
            verify=tls or True,
            timeout=httpx.Timeout(300, connect=10),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._http.close()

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
        """Replaces the whole context. If the patient changes, the server withdraws deliveries."""
        body = context.model_dump(mode="json", exclude_none=True)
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

    def recording(self, procedure_id: uuid.UUID | str) -> Recording:
        response = self._call("GET", f"/v1/procedures/{procedure_id}/recording")
        return Recording.model_validate_json(response.content)

    def upload(
        self,
        procedure_id: uuid.UUID | str,
        video: PathLike | Sequence[PathLike],
        on_progress: OnProgress | None = None,
    ) -> None:
        """Returns once the recording is accepted. A broken upload resumes where it stopped."""
        paths = [Path(p) for p in ([video] if isinstance(video, str | os.PathLike) else video)]
        parts = [
            _PartUpload(path, path.stat().st_size, counter)
            for path, counter in zip(paths, find_counters(paths), strict=True)
        ]
        # Complete parts left by an abandoned upload are replaced first. Otherwise the server could
        # accept a recording that mixes old parts with new ones.
        stored = self.recording(procedure_id).parts if len(parts) > 1 else ()
        complete_numbers = {each.number for each in stored if each.is_complete}

        def on_sent() -> None:
            if on_progress:
                on_progress(sum(p.sent_bytes for p in parts), sum(p.size_bytes for p in parts))

        url = f"/v1/procedures/{procedure_id}/recording"
        for number, part in sorted(
            enumerate(parts, 1), key=lambda each: each[0] not in complete_numbers
        ):
            attempt = partial(self._send_part, url, part, number, len(parts), on_sent)
            self._retry(attempt, partial(getattr, part, "offset_bytes"))

    def wait(
        self, procedure_id: uuid.UUID | str, on_progress: OnProgress | None = None
    ) -> ProcedureResource:
        """Returns once the analysis is done, and raises its error if it failed."""
        pauses_seconds = _poll_pauses_seconds()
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

    def _send_part(
        self, url: str, part: "_PartUpload", number: int, count: int, on_sent: Callable[[], None]
    ) -> None:
        # Resume only after bytes that this client sent. Other stored bytes may be another file's.
        if part.sent_bytes:
            stored = Recording.model_validate_json(self._call_once("GET", url).content).parts
            stored_bytes = sum(each.stored_bytes for each in stored if each.number == number)
            # A range cannot be empty, so at least the last byte is sent again.
            part.offset_bytes = min(stored_bytes, part.sent_bytes, part.size_bytes - 1)
        query = {"part": number, "part_count": count}
        if part.counter is not None:
            query["counter"] = part.counter
        self._call_once(
            "PUT", url, params=query, headers=part.headers(), content=part.blocks(on_sent)
        )

    def _download(self, url: str, path: Path) -> None:
        """Writes to a temporary file, so that `path` never holds half a video."""
        unfinished = path.with_name(f"{path.name}.part")

        def attempt() -> None:
            with self._open_response("GET", url) as response, unfinished.open("wb") as file:
                file.writelines(response.iter_bytes(_BLOCK_BYTES))
                file.flush()
                os.fsync(file.fileno())

        for pause_seconds in _poll_pauses_seconds():
            try:
                self._retry(attempt)
                unfinished.replace(path)
                return
            except ApiError as error:
                if error.reason is not ErrorReason.VIDEO_NOT_READY:
                    raise
                time.sleep(pause_seconds)
            finally:
                unfinished.unlink(missing_ok=True)

    def _call(self, method: str, url: str, **options: Any) -> httpx.Response:
        return self._retry(lambda: self._call_once(method, url, **options))

    def _retry(self, call: Callable[[], T], get_progress: Callable[[], object] = tuple) -> T:
        """Retries during an outage. The time limit restarts whenever `get_progress()` changes."""
        first_failures: dict[object, float] = {}

        def is_worth_retrying(error: BaseException) -> bool:
            since = first_failures.setdefault(get_progress(), time.monotonic())
            has_time_left = time.monotonic() - since < self._retry_seconds
            # If the server has never responded, the address is probably wrong, so fail at once.
            is_outage = isinstance(error, ApiError) and error.is_outage and self._has_connected
            return is_outage and has_time_left

        wait = wait_exponential(0.2, max=5)
        return Retrying(retry=retry_if_exception(is_worth_retrying), wait=wait)(call)

    def _call_once(self, method: str, url: str, **options: Any) -> httpx.Response:
        with self._open_response(method, url, **options) as response:
            response.read()
            return response

    @contextmanager
    def _open_response(self, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
        """Yields a successful response, whose body has not been read yet."""
        try:
            with self._http.stream(method, url, **options) as response:
                self._has_connected = True
                if not response.is_success:
                    raise self._parse_error(response)
                yield response
        except httpx.TransportError as error:
            # The server may have carried out the request, so it must be retried to learn the
            # result.
            self._has_connected |= isinstance(error, _LOST_RESPONSE_ERRORS)
            message = f"cannot reach {self._http.base_url}: {error or type(error).__name__}"
            raise ApiError(ErrorReason.UNAVAILABLE, message) from error

    def _parse_error(self, response: httpx.Response) -> ApiError:
        if response.headers.get("Content-Type") == "application/problem+json":
            response.read()
            problem = response.json()
            reason = ErrorReason.from_text(problem.get("reason"))
            return ApiError(reason, problem.get("detail", ""))
        # Something other than endoparse answered, such as a proxy in front of it.
        is_outage = response.status_code in (429, 502, 503, 504)
        message = f"{self._http.base_url} answered {response.status_code} {response.reason_phrase}"
        return ApiError(ErrorReason.UNAVAILABLE if is_outage else ErrorReason.INTERNAL, message)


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


def _poll_pauses_seconds() -> Iterator[float]:
    pause_seconds, longest_seconds = _POLL_SECONDS
    while True:
        yield pause_seconds
        pause_seconds = min(1.1 * pause_seconds, longest_seconds)


@dataclass
class _PartUpload:
    path: Path
    size_bytes: int
    # The number in the file's name. The name itself may identify the patient, and is not sent.
    counter: int | None
    offset_bytes: int = 0
    sent_bytes: int = 0

    def headers(self) -> dict[str, str]:
        headers = {"Content-Length": str(self.size_bytes - self.offset_bytes)}
        if self.offset_bytes:
            last = self.size_bytes - 1
            headers["Content-Range"] = f"bytes {self.offset_bytes}-{last}/{self.size_bytes}"
        return headers

    def blocks(self, on_sent: Callable[[], None]) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset_bytes)
            while block := file.read(min(_BLOCK_BYTES, self.size_bytes - file.tell())):
                yield block
                self.sent_bytes = file.tell()
                on_sent()
