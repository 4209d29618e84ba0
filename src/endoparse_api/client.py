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
# Called with how much is done and the total: bytes while uploading, seconds of video while waiting.
OnProgress: TypeAlias = Callable[[float, float | None], None]

_BLOCK_BYTES = 2**20
_POLL_SECONDS = 0.25, 2.0
_LOST_ANSWERS = (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError)


class Client:
    """A call that fails raises `ApiError`. Calls ride out an outage of up to `patience_seconds`.

    `token` is an API key or an OIDC access token. Give `tls` for a private certificate authority
    or a client certificate. A change that is given the procedure's `etag` is refused if someone
    has changed the procedure since.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        patience_seconds: float = 120.0,
    ) -> None:
        self._patience_seconds = patience_seconds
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
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._http.close()

    def submit(self, video: PathLike | Sequence[PathLike], **fields: Any) -> Report:
        """Create a procedure from `fields`, upload the video or its parts, and await the report."""
        procedure_id = self.create(**fields).id
        self.upload(procedure_id, video)
        self.wait(procedure_id)
        return self.report(procedure_id)

    def create(self, *, idempotency_key: str | None = None, **fields: Any) -> ProcedureResource:
        """`fields` are those of `NewProcedure`, of which only `procedure` is needed."""
        body = _body(NewProcedure, fields, exclude_none=True)
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        answer = self._call("POST", "/v1/procedures", json=body, headers=headers)
        return ProcedureResource.model_validate_json(answer.content)

    def get(self, procedure_id: uuid.UUID | str) -> ProcedureResource:
        answer = self._call("GET", f"/v1/procedures/{procedure_id}")
        return ProcedureResource.model_validate_json(answer.content)

    def procedures(self, **filters: Any) -> Iterator[ProcedureResource]:
        """All that match, newest first. `filters` are those of `ProcedureSearch`."""
        body = _body(ProcedureSearch, {"page_size": 500} | filters, exclude_none=True)
        while True:
            answer = self._call("POST", "/v1/procedures:search", json=body)
            page = ProcedurePage.model_validate_json(answer.content)
            yield from page.procedures
            if page.next_page_token is None:
                return
            body["page_token"] = page.next_page_token

    def update_context(
        self, procedure_id: uuid.UUID | str, context: Context, etag: str | None = None
    ) -> ProcedureResource:
        """Replaces all of it. If the patient changes, the server withdraws what it has sent."""
        body = context.model_dump(mode="json", exclude_none=True)
        return self._change("PUT", f"/v1/procedures/{procedure_id}/context", body, etag)

    def patch_context(
        self, procedure_id: uuid.UUID | str, etag: str | None = None, **fields: Any
    ) -> ProcedureResource:
        """Changes only the given fields of `Context`, within `patient` too. None clears one."""
        body = _body(Context, fields, exclude_unset=True)
        return self._change("PATCH", f"/v1/procedures/{procedure_id}/context", body, etag)

    def add_recorded_context(self, procedure_id: uuid.UUID | str, header: Context) -> None:
        """Tells the server that the recording came again, with this header."""
        body = header.model_dump(mode="json", exclude_none=True)
        self._call("POST", f"/v1/procedures/{procedure_id}/recorded-contexts", json=body)

    def exclude(
        self, procedure_id: uuid.UUID | str, reason: str, etag: str | None = None
    ) -> ProcedureResource:
        """Takes it out of the quality figures. The server withdraws what it has sent."""
        url = f"/v1/procedures/{procedure_id}/exclusion"
        return self._change("PUT", url, {"reason": reason}, etag)

    def recording(self, procedure_id: uuid.UUID | str) -> Recording:
        answer = self._call("GET", f"/v1/procedures/{procedure_id}/recording")
        return Recording.model_validate_json(answer.content)

    def upload(
        self,
        procedure_id: uuid.UUID | str,
        video: PathLike | Sequence[PathLike],
        on_progress: OnProgress | None = None,
    ) -> None:
        """Returns once the recording is accepted. After a break it goes on from what was stored."""
        paths = [Path(p) for p in ([video] if isinstance(video, str | os.PathLike) else video)]
        parts = [
            _PartUpload(path, path.stat().st_size, counter)
            for path, counter in zip(paths, find_counters(paths), strict=True)
        ]
        # An abandoned upload's whole parts are replaced first, or one could be accepted with these.
        stored = self.recording(procedure_id).parts if len(parts) > 1 else ()
        whole = {each.number for each in stored if each.is_complete}

        def on_sent() -> None:
            if on_progress:
                on_progress(sum(p.sent_bytes for p in parts), sum(p.size_bytes for p in parts))

        url = f"/v1/procedures/{procedure_id}/recording"
        for number, part in sorted(enumerate(parts, 1), key=lambda each: each[0] not in whole):
            attempt = partial(self._send_part, url, part, number, len(parts), on_sent)
            self._patiently(attempt, partial(getattr, part, "offset_bytes"))

    def wait(
        self, procedure_id: uuid.UUID | str, on_progress: OnProgress | None = None
    ) -> ProcedureResource:
        """Returns once the analysis is done, and raises its error if it failed."""
        pauses_seconds = _pauses_seconds()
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
        answer = self._call("GET", f"/v1/procedures/{procedure_id}/revisions")
        return Revisions.model_validate_json(answer.content).revisions

    def download_redacted_video(self, procedure_id: uuid.UUID | str, path: PathLike) -> None:
        """The video for research. This waits while the server makes it."""
        self._download(f"/v1/procedures/{procedure_id}/redacted-video", Path(path))

    def download_whole_video(self, procedure_id: uuid.UUID | str, path: PathLike) -> None:
        """All of the analysed range, outside the body too. This waits likewise."""
        self._download(f"/v1/procedures/{procedure_id}/whole-video", Path(path))

    def delete(self, procedure_id: uuid.UUID | str, etag: str | None = None) -> None:
        self._call("DELETE", f"/v1/procedures/{procedure_id}", headers=_if_match(etag))

    def cancel(self, procedure_id: uuid.UUID | str) -> None:
        """Erases a procedure whose recording has not been accepted."""
        self._call("POST", f"/v1/procedures/{procedure_id}:cancel")

    def _change(self, method: str, url: str, body: object, etag: str | None) -> ProcedureResource:
        answer = self._call(method, url, json=body, headers=_if_match(etag))
        return ProcedureResource.model_validate_json(answer.content)

    def _send_part(
        self, url: str, part: "_PartUpload", number: int, count: int, on_sent: Callable[[], None]
    ) -> None:
        # Bytes that this client did not send may be another file's, so it trusts only its own.
        if part.sent_bytes:
            stored = Recording.model_validate_json(self._once("GET", url).content).parts
            stored_bytes = sum(each.stored_bytes for each in stored if each.number == number)
            # A range cannot be empty, so at least the last byte is sent again.
            part.offset_bytes = min(stored_bytes, part.sent_bytes, part.size_bytes - 1)
        query = {"part": number, "part_count": count}
        if part.counter is not None:
            query["counter"] = part.counter
        self._once("PUT", url, params=query, headers=part.headers(), content=part.blocks(on_sent))

    def _download(self, url: str, path: Path) -> None:
        """The file gets its name only once it is whole."""
        unfinished = path.with_name(f"{path.name}.part")

        def attempt() -> None:
            with self._answer("GET", url) as answer, unfinished.open("wb") as file:
                file.writelines(answer.iter_bytes(_BLOCK_BYTES))
                file.flush()
                os.fsync(file.fileno())

        for pause_seconds in _pauses_seconds():
            try:
                self._patiently(attempt)
                unfinished.replace(path)
                return
            except ApiError as error:
                if error.reason is not ErrorReason.VIDEO_NOT_READY:
                    raise
                time.sleep(pause_seconds)
            finally:
                unfinished.unlink(missing_ok=True)

    def _call(self, method: str, url: str, **options: Any) -> httpx.Response:
        return self._patiently(lambda: self._once(method, url, **options))

    def _patiently(self, call: Callable[[], T], headway: Callable[[], object] = tuple) -> T:
        """Retry through an outage. Patience starts afresh whenever `headway` changes."""
        first_failures: dict[object, float] = {}

        def is_worth_retrying(error: BaseException) -> bool:
            since = first_failures.setdefault(headway(), time.monotonic())
            is_patient = time.monotonic() - since < self._patience_seconds
            # A server that has never answered is more likely a wrong address.
            is_outage = isinstance(error, ApiError) and error.is_outage and self._has_connected
            return is_outage and is_patient

        wait = wait_exponential(0.2, max=5)
        return Retrying(retry=retry_if_exception(is_worth_retrying), wait=wait)(call)

    def _once(self, method: str, url: str, **options: Any) -> httpx.Response:
        with self._answer(method, url, **options) as answer:
            answer.read()
            return answer

    @contextmanager
    def _answer(self, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful answer, whose body is yet to be read."""
        try:
            with self._http.stream(method, url, **options) as answer:
                self._has_connected = True
                if not answer.is_success:
                    raise self._error_of(answer)
                yield answer
        except httpx.TransportError as error:
            # The request may have been carried out, and only a repeat can learn its answer.
            self._has_connected |= isinstance(error, _LOST_ANSWERS)
            message = f"cannot reach {self._http.base_url}: {error or type(error).__name__}"
            raise ApiError(ErrorReason.UNAVAILABLE, message) from error

    def _error_of(self, answer: httpx.Response) -> ApiError:
        if answer.headers.get("Content-Type") == "application/problem+json":
            answer.read()
            problem = answer.json()
            reason = ErrorReason.of(problem.get("reason"))
            return ApiError(reason, problem.get("detail", ""))
        # Something other than endoparse answered, such as a proxy in front of it.
        is_outage = answer.status_code in (429, 502, 503, 504)
        message = f"{self._http.base_url} answered {answer.status_code} {answer.reason_phrase}"
        return ApiError(ErrorReason.UNAVAILABLE if is_outage else ErrorReason.INTERNAL, message)


def _body(kind: type[BaseModel], fields: dict[str, Any], **omitted: Any) -> dict[str, Any]:
    """Checks the fields. A time goes as it was written, to be read in the server's time zone."""
    body = kind(**fields).model_dump(mode="json", **omitted)
    return body | {
        name: str(fields[name])
        for name in ("performed_at", "performed_from", "performed_before")
        if fields.get(name)
    }


def _if_match(etag: str | None) -> dict[str, str]:
    return {"If-Match": etag} if etag else {}


def _pauses_seconds() -> Iterator[float]:
    pause_seconds, longest_seconds = _POLL_SECONDS
    while True:
        yield pause_seconds
        pause_seconds = min(1.1 * pause_seconds, longest_seconds)


@dataclass
class _PartUpload:
    path: Path
    size_bytes: int
    # From the file's name, which may identify the patient and is not sent.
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
