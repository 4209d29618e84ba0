"""Telling recordings apart by their frames, since names, times and headers all change."""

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
# Where a recorder has paused, the last frames in the file may be half written.
_UNSURE_FRAMES = 2


class Reach(NamedTuple):
    """Of two copies of one recording, the greater is the more complete."""

    video_bytes: int
    is_unpadded: bool


@dataclass(frozen=True)
class Fingerprint:
    # The same for the same frames, whoever submits them and whatever they remember.
    procedure_id: uuid.UUID
    reach: Reach
    # A digest of the first frame, one of the first two, and so on to any unwritten stretch.
    beginnings: tuple[bytes, ...]

    @property
    def stem(self) -> bytes:
        """What would be among the `beginnings` of a longer copy."""
        return self.beginnings[max(0, len(self.beginnings) - 1 - _UNSURE_FRAMES)]

    def frames_shared_with(self, stem: bytes) -> int:
        """How many frames the shorter copy with this stem had. 0 if it is another recording."""
        return self._counts[stem] + _UNSURE_FRAMES if stem in self._counts else 0

    @cached_property
    def _counts(self) -> dict[bytes, int]:
        return {digest: count for count, digest in enumerate(self.beginnings, 1)}


def read_fingerprint(path: Path, procedure: Procedure) -> Fingerprint:
    """Reads the file and decodes nothing. Raises `RefusedError` unless it holds video."""
    source = Source.of_file(path)
    if not source.size_bytes:
        raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
    # A video that comes again under another patient must not be taken for a repeat.
    context = read_context(source)
    digest = hashlib.sha256(f"{procedure} {context and context.patient_id}\n".encode())
    beginnings: list[bytes] = []
    video_bytes, has_hole = 0, False
    for frame in _encoded_frames(embedded_video(source) or source):
        digest.update(frame)
        has_hole = has_hole or not frame.strip(b"\0")
        if not has_hole:
            beginnings.append(digest.digest())
            video_bytes += len(frame)
    if not beginnings:
        raise RefusedError(Cause.UNDECODABLE, "the file holds no frames")
    reach = Reach(video_bytes, not padding_bytes(path))
    procedure_id = uuid.uuid5(_NAMESPACE, f"{digest.hexdigest()} {reach.is_unpadded}")
    return Fingerprint(procedure_id, reach, tuple(beginnings))


def _encoded_frames(source: Source) -> Iterator[bytes]:
    # The analysis stops at the same damage, and reports the rest as missing.
    with open_video(source, Settings()) as (container, stream), suppress(av.FFmpegError):
        yield from (bytes(packet) for packet in container.demux(stream) if packet.size)
