"""The calls that upload a recording."""

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endoparse.video.files.part_names import find_counters
from endoparse_api.client.connection import (
    BLOCK_BYTES,
    Connection,
    OnProgress,
    PathLike,
)
from endoparse_api.resources.recordings import Recording


class UploadCalls(Connection):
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
            while block := file.read(min(BLOCK_BYTES, self.size_bytes - file.tell())):
                yield block
                self.sent_bytes = file.tell()
                on_sent()
