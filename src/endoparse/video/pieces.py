"""What a recording is made of, once its files have been checked."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.container import frame_seconds, open_video, stores_shown_times
from endoparse.video.source import Source

# Nothing says how long a missing part was. A gap of a minute withholds every duration across it.
MISSING_PART_SECONDS = 60.0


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
class Piece:
    """One container, whose bytes may be spread over several files."""

    source: Source
    # Which of `container.video_streams` is the endoscope's.
    stream_rank: int = 0
    frame_timing: FrameTiming | None = None
    # The numbers of the parts that should lie between the piece before and this one.
    missing_before: tuple[int, ...] = ()

    def open(
        self, settings: Settings
    ) -> AbstractContextManager[tuple[InputContainer, VideoStream]]:
        return open_video(self.source, settings, self.stream_rank)

    def period_seconds(self, stream: VideoStream) -> float:
        """The usual time from one frame to the next."""
        return self.frame_timing.mean_seconds if self.frame_timing else frame_seconds(stream)

    def stores_shown_times(self, container: InputContainer) -> bool:
        return stores_shown_times(container)


@dataclass(frozen=True)
class Recording:
    # In order.
    pieces: tuple[Piece, ...]
    # From the headers, which can be wrong or silent. Good for a progress bar and no more.
    estimated_seconds: float | None
    settings: Settings
