"""Identifies a recording by its encoded frames, since its name, times and header can all change."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import av

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.video.dicom.context import read_context
from endoparse.video.dicom.pixel_data import embedded_video
from endoparse.video.files.container import open_video
from endoparse.video.files.source import Source
from endoparse_connectors.padding import padding_bytes

_NAMESPACE = uuid.UUID("6f0c5d1e-8a43-4b7e-9d52-3c1e7a90b4f6")
# If a recorder has only paused, the last frames in its file may be half written.
_UNRELIABLE_LAST_FRAMES = 2


class Completeness(NamedTuple):
    """Orders two versions of one recording: the greater value is the more complete version."""

    video_bytes: int
    is_unpadded: bool


@dataclass(frozen=True)
class Fingerprint:
    # The same frames always give the same id, so a server recognises a repeat from any sender.
    procedure_id: uuid.UUID
    completeness: Completeness
    # Digests of the first frame, of the first two frames, and so on. They stop at the first frame
    # that is all zeros, which the recorder has yet to write.
    prefix_digests: tuple[bytes, ...]

    @property
    def stable_digest(self) -> bytes:
        """The digest that any longer version of this recording has among its `prefix_digests`."""
        return self.prefix_digests[max(0, len(self.prefix_digests) - 1 - _UNRELIABLE_LAST_FRAMES)]

    def frames_shared_with(self, stable_digest: bytes) -> int:
        """How many frames the shorter version with this digest had, or 0 if it is unrelated."""
        return (
            self._frames_by_digest[stable_digest] + _UNRELIABLE_LAST_FRAMES
            if stable_digest in self._frames_by_digest
            else 0
        )

    @cached_property
    def _frames_by_digest(self) -> dict[bytes, int]:
        return {digest: count for count, digest in enumerate(self.prefix_digests, 1)}


def read_fingerprint(path: Path, procedure: Procedure) -> Fingerprint:
    """Read the whole file without decoding it. Raises `RefusedError` if it holds no video."""
    source = Source.from_file(path)
    if not source.size_bytes:
        raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
    # The digest includes the patient id, so the same video under another patient is no repeat.
    context = read_context(source)
    digest = hashlib.sha256(f"{procedure} {context and context.patient_id}\n".encode())
    prefix_digests: list[bytes] = []
    video_bytes, has_unwritten_frame = 0, False
    for frame in _encoded_frames(embedded_video(source) or source):
        digest.update(frame)
        has_unwritten_frame = has_unwritten_frame or not frame.strip(b"\0")
        if not has_unwritten_frame:
            prefix_digests.append(digest.digest())
            video_bytes += len(frame)
    if not prefix_digests:
        raise RefusedError(Cause.UNDECODABLE, "the file holds no frames")
    completeness = Completeness(video_bytes, not padding_bytes(path))
    procedure_id = uuid.uuid5(_NAMESPACE, f"{digest.hexdigest()} {completeness.is_unpadded}")
    return Fingerprint(procedure_id, completeness, tuple(prefix_digests))


def _encoded_frames(source: Source) -> Iterator[bytes]:
    # Stop at damaged data. The analysis stops there too, and reports the rest as missing.
    with open_video(source, Settings()) as (container, stream), suppress(av.FFmpegError):
        yield from (bytes(packet) for packet in container.demux(stream) if packet.size)
