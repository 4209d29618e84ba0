"""Where a procedure's pictures come from: a video file, or a folder with a file for each frame."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from endoparse.errors import RefusedError
from endoparse.settings import Settings
from endoparse.video.decoding.frame_times import frame_starts_seconds
from endoparse.video.files.opening import Recording, open_recording
from endoparse.video.files.stills import read_still
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import Sample, SamplerState, take_sample
from endoparse_training.errors import UnusableError

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".m1v", ".m2v"),
    *(".mxf", ".flv", ".dv", ".gif", ".dcm"),
)
_FINGERPRINT_BYTES = 2**20


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file, of thousands, could not be used."""
    try:
        yield
    except RefusedError as refusal:
        raise UnusableError(f"{path}: {refusal}") from refusal
    except OSError as error:
        raise UnusableError(f"{path} cannot be read: {error.strerror}") from error


def fingerprint_of(path: Path) -> str:
    """Tells a file by its size and both ends, whatever it is called, and nothing of a patient."""
    with naming(path), path.open("rb") as file:
        size_bytes = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(b"%d " % size_bytes + file.read(_FINGERPRINT_BYTES))
        file.seek(max(file.tell(), size_bytes - _FINGERPRINT_BYTES))
        digest.update(file.read())
    return digest.hexdigest()[:20]


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In a fixed order, through links, and without what file managers hide."""
    if not folder.is_dir():
        raise UnusableError(f"{folder} is not a folder")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        wanted = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
        found += [Path(parent, name) for name in wanted]
    return sorted(found)


@dataclass(frozen=True)
class VideoFile:
    path: Path

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.path)

    @cached_property
    def recording(self) -> Recording:
        with naming(self.path):
            return open_recording([self.path], Settings())

    @property
    def seconds(self) -> float:
        """By the header where it says, as timestamps take a pass over the whole file."""
        return self.recording.estimated_seconds or float(self.frame_seconds[-1])

    @cached_property
    def frame_seconds(self) -> NDArray[np.float64]:
        """When each frame starts, by its timestamp, and then when the last one ends."""
        with naming(self.path):
            return frame_starts_seconds(self.recording)

    def samples(self, rate_hz: float, side_px: int, first_index: int = 0) -> Iterator[Sample]:
        """Exactly those that `analyze` takes."""
        with naming(self.path):
            yield from RecordingSampler(self.recording, SamplerState(first_index), rate_hz, side_px)


@dataclass(frozen=True)
class FrameFolder:
    path: Path
    # By frame number. A frame that is not here is a gap.
    names: dict[int, str]
    rate_hz: float

    @cached_property
    def fingerprint(self) -> str:
        # The first frames of any recording may be plain black.
        middle = sorted(self.names)[len(self.names) // 2]
        return f"{fingerprint_of(self.path / self.names[middle])}-{len(self.names)}"

    @property
    def seconds(self) -> float:
        return (max(self.names) + 1) / self.rate_hz

    def samples(self, rate_hz: float, side_px: int, first_index: int = 0) -> Iterator[Sample]:
        state, last = SamplerState(first_index), max(self.names)
        for index in count(first_index):
            number, screen = int(index * self.rate_hz / rate_hz + 1e-6), None
            if number > last:
                return
            if number in self.names:
                with naming(self.path / self.names[number]):
                    screen = read_still(self.path / self.names[number])
            state, sample = take_sample(state, screen, side_px)
            yield sample


Footage: TypeAlias = VideoFile | FrameFolder
