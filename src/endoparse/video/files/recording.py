"""What a recording is made of, once its files have been checked."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from itertools import chain, repeat
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.files.container import open_video, stores_shown_times, stream_period_seconds
from endoparse.video.files.keyframes import InputLayout, KeyframeIndex
from endoparse.video.files.source import Source
from endoparse.video.pixels.screen import Orientation

# A missing part's length is unknown, so a gap of this length stands for it. Durations across such a
# gap are withheld.
MISSING_PART_SECONDS = 60.0
# The `MissingPart.number` of the unknown time between two clips. No missing file has this counter.
BETWEEN_CLIPS = 0
# The timestamp that stands for time zero in an excerpt, since a few frames may come before zero.
_ORIGIN_MS = 60_000


class MissingPart(NamedTuple):
    number: int
    # The start of the gap that stands for the part. Consecutive missing parts share one gap.
    at_seconds: float


@dataclass(frozen=True)
class FrameTiming:
    """Frame lengths from a DICOM header, for frames that have no timestamps."""

    # One length for each frame, or a single length for all frames.
    lengths_seconds: tuple[float, ...]
    frame_count: int | None

    @property
    def mean_seconds(self) -> float:
        return sum(self.lengths_seconds) / len(self.lengths_seconds)

    def each_length_seconds(self) -> Iterator[float]:
        return chain(self.lengths_seconds, repeat(self.lengths_seconds[-1]))


@dataclass(frozen=True)
class Excerpt:
    """What a reader needs to read a file from `excerpts.copy_excerpt` like its original."""

    # Frames outside these times are in the file only because other frames depend on them.
    start_seconds: float
    end_seconds: float
    period_seconds: float
    pixel_aspect: float
    orientation: Orientation
    stores_shown_times: bool = True
    missing_parts: tuple[MissingPart, ...] = ()

    @staticmethod
    def to_timestamp(at_seconds: float | None) -> int:
        """In milliseconds, rounded up so that each sample shows the same frame. 0 means no time."""
        return 0 if at_seconds is None else _ORIGIN_MS + math.ceil(round(1000 * at_seconds, 3))

    @staticmethod
    def packet_seconds(packet: "av.Packet[VideoStream]") -> float | None:
        stamp = round(1000 * (packet.pts or 0) * packet.time_base)
        return (stamp - _ORIGIN_MS) / 1000 if stamp else None

    def holds(self, at_seconds: float) -> bool:
        stamp = self.to_timestamp(at_seconds)
        return self.to_timestamp(self.start_seconds) <= stamp < self.to_timestamp(self.end_seconds)


@dataclass(frozen=True)
class VideoInput:
    """One container for FFmpeg to open. Its bytes may be spread over several parts."""

    source: Source
    # The index of the endoscope's stream in `container.video_streams`.
    stream_rank: int = 0
    frame_timing: FrameTiming | None = None
    # The counters of the parts that are missing between the previous input and this one.
    missing_before: tuple[int, ...] = ()
    excerpt: Excerpt | None = None
    # Where the input starts on the recording's clock, if that is known without its timestamps.
    start_seconds: float | None = None

    def open(
        self, settings: Settings
    ) -> AbstractContextManager[tuple[InputContainer, VideoStream]]:
        return open_video(self.source, settings, self.stream_rank)

    def period_seconds(self, stream: VideoStream) -> float:
        """The usual time from one frame to the next."""
        if self.excerpt:
            return self.excerpt.period_seconds
        return (
            self.frame_timing.mean_seconds if self.frame_timing else stream_period_seconds(stream)
        )

    def stores_shown_times(self, container: InputContainer) -> bool:
        return self.excerpt.stores_shown_times if self.excerpt else stores_shown_times(container)


@dataclass(frozen=True)
class Recording:
    # In order of time.
    inputs: tuple[VideoInput, ...]
    # From the headers, which may be wrong or missing. Never measure with it.
    estimated_seconds: float | None
    settings: Settings
    # In samples and their pictures, an I or P frame this near stands in for a B-frame of H.264.
    max_shift_seconds: float = 0.0
    # Reading fills this. A copy made by `dataclasses.replace` starts with an empty index.
    keyframes: KeyframeIndex = field(default_factory=KeyframeIndex, init=False, compare=False)

    def with_own_index(self) -> "Recording":
        """A copy that another thread can read at the same time."""
        copy = replace(self)
        copy.keyframes.extend(self.keyframes)
        return copy

    @property
    def layout(self) -> list[InputLayout]:
        """What a stored index of keyframes depends on, besides the bytes themselves."""
        names = [each.name for each in fields(VideoInput) if each.name != "source"]
        limit_seconds = self.settings.max_recording_seconds
        return [
            InputLayout(
                each.source.size_bytes, repr([limit_seconds, *(getattr(each, n) for n in names)])
            )
            for each in self.inputs
        ]
