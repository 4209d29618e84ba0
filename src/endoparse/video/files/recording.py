"""What a recording is made of, once its files have been checked."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.files.container import frame_seconds, open_video, stores_shown_times
from endoparse.video.files.source import Source
from endoparse.video.pixels.screen import Orientation

# Nothing says how long a missing part was. A gap of a minute withholds every duration across it.
MISSING_PART_SECONDS = 60.0
# The timestamp of time zero in an excerpt. A few frames may be shown before zero.
_ORIGIN_MS = 60_000


class MissingPart(NamedTuple):
    number: int
    # Where the gap that stands for it starts. Parts that are missing together share one gap.
    at_seconds: float


@dataclass(frozen=True)
class FrameTiming:
    """How long each frame lasts by a DICOM header, for frames that have no timestamps."""

    # One for each frame, or one for all of them.
    lengths_seconds: tuple[float, ...]
    frame_count: int | None

    @property
    def mean_seconds(self) -> float:
        return sum(self.lengths_seconds) / len(self.lengths_seconds)

    def each_length_seconds(self) -> Iterator[float]:
        return chain(self.lengths_seconds, repeat(self.lengths_seconds[-1]))


@dataclass(frozen=True)
class Excerpt:
    """What a file written by `excerpts.copy_stretch` needs, to be read as its original was."""

    # Frames outside these times are in the file only because others are built on them.
    start_seconds: float
    end_seconds: float
    period_seconds: float
    pixel_aspect: float
    orientation: Orientation
    stores_shown_times: bool = True
    missing_parts: tuple[MissingPart, ...] = ()

    @staticmethod
    def stamp_of(at_seconds: float | None) -> int:
        """Milliseconds, rounded up so that each sample shows the same frame. Zero is no time."""
        return 0 if at_seconds is None else _ORIGIN_MS + math.ceil(round(1000 * at_seconds, 3))

    @staticmethod
    def seconds_of(packet: "av.Packet[VideoStream]") -> float | None:
        stamp = round(1000 * (packet.pts or 0) * packet.time_base)
        return (stamp - _ORIGIN_MS) / 1000 if stamp else None

    def holds(self, at_seconds: float) -> bool:
        stamp = self.stamp_of(at_seconds)
        return self.stamp_of(self.start_seconds) <= stamp < self.stamp_of(self.end_seconds)


@dataclass(frozen=True)
class Piece:
    """One container, whose bytes may be spread over several files."""

    source: Source
    # Which of `container.video_streams` is the endoscope's.
    stream_rank: int = 0
    frame_timing: FrameTiming | None = None
    # The numbers of the parts that should lie between the piece before and this one.
    missing_before: tuple[int, ...] = ()
    excerpt: Excerpt | None = None

    def open(
        self, settings: Settings
    ) -> AbstractContextManager[tuple[InputContainer, VideoStream]]:
        return open_video(self.source, settings, self.stream_rank)

    def period_seconds(self, stream: VideoStream) -> float:
        """The usual time from one frame to the next."""
        if self.excerpt:
            return self.excerpt.period_seconds
        return self.frame_timing.mean_seconds if self.frame_timing else frame_seconds(stream)

    def stores_shown_times(self, container: InputContainer) -> bool:
        return self.excerpt.stores_shown_times if self.excerpt else stores_shown_times(container)


@dataclass(frozen=True)
class Recording:
    # In order.
    pieces: tuple[Piece, ...]
    # From the headers, which can be wrong or silent. Good for a progress bar and no more.
    estimated_seconds: float | None
    settings: Settings
