"""Makes HTTP calls to a server, and retries them during an outage."""

import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeAlias, TypeVar

import httpx
from tenacity import Retrying, retry_if_exception, wait_exponential

from endoparse_api.errors import ApiError, ErrorReason

T = TypeVar("T")
PathLike: TypeAlias = str | os.PathLike[str]
# Receives the amount done and the total: bytes during an upload, and seconds of video during a
# wait.
OnProgress: TypeAlias = Callable[[float, float | None], None]

BLOCK_BYTES = 2**20
_POLL_SECONDS = 0.25, 2.0
_LOST_RESPONSE_ERRORS = (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError)


class Connection:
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

    def _download(self, url: str, path: Path) -> None:
        """Writes to a temporary file, so that `path` never holds half a video."""
        unfinished = path.with_name(f"{path.name}.part")

        def attempt() -> None:
            with self._open_response("GET", url) as response, unfinished.open("wb") as file:
                file.writelines(response.iter_bytes(BLOCK_BYTES))
                file.flush()
                os.fsync(file.fileno())

        for pause_seconds in poll_pauses_seconds():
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


def poll_pauses_seconds() -> Iterator[float]:
    pause_seconds, longest_seconds = _POLL_SECONDS
    while True:
        yield pause_seconds
        pause_seconds = min(1.1 * pause_seconds, longest_seconds)
