"""The two sources of a procedure's frames: a video file, or a folder of image files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from endoparse.settings import Settings
from endoparse.video.decoding.frame_times import frame_starts_seconds
from endoparse.video.files.opening import open_recording
from endoparse.video.files.recording import Recording
from endoparse.video.files.stills import read_still
from endoparse.video.samples.from_recording import RecordingSampler, max_shift_seconds
from endoparse.video.samples.sampler import Sample, SamplerState, take_sample
from endoparse_training.data.files import compute_fingerprint, errors_naming_file

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".m1v", ".m2v"),
    *(".mxf", ".flv", ".dv", ".gif", ".dcm"),
)


@dataclass(frozen=True)
class VideoFile:
    path: Path

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.path)

    @cached_property
    def recording(self) -> Recording:
        with errors_naming_file(self.path):
            return open_recording([self.path], Settings())

    @property
    def seconds(self) -> float:
        """The header's duration if it has one, because reading timestamps scans the whole file."""
        return self.recording.estimated_seconds or float(self.frame_seconds[-1])

    @cached_property
    def frame_seconds(self) -> NDArray[np.float64]:
        """The start time of each frame, followed by the end time of the last frame."""
        with errors_naming_file(self.path):
            return frame_starts_seconds(self.recording)

    def samples(self, rate_hz: float, side_px: int, first_index: int = 0) -> Iterator[Sample]:
        """The same samples that `analyze` takes."""
        with errors_naming_file(self.path):
            recording = replace(self.recording, max_shift_seconds=max_shift_seconds(rate_hz))
            yield from RecordingSampler(recording, SamplerState(first_index), rate_hz, side_px)


@dataclass(frozen=True)
class FrameFolder:
    path: Path
    # File names by frame number. A missing number is a gap.
    names: dict[int, str]
    rate_hz: float

    @cached_property
    def fingerprint(self) -> str:
        # Use the middle frame, because many recordings begin with identical black frames.
        middle = sorted(self.names)[len(self.names) // 2]
        return f"{compute_fingerprint(self.path / self.names[middle])}-{len(self.names)}"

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
                with errors_naming_file(self.path / self.names[number]):
                    screen = read_still(self.path / self.names[number])
            state, sample = take_sample(state, screen, side_px)
            yield sample


FrameSource: TypeAlias = VideoFile | FrameFolder
