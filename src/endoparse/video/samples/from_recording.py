"""Sampling a recording, and reading pictures from it at given times."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from endoparse.cores import usable_cores
from endoparse.video.decoding.reader import MAX_HOLD_SECONDS, Reader, RecordingEndedError
from endoparse.video.files.recording import MissingPart, Recording
from endoparse.video.pixels.jpegs import full_size_jpeg
from endoparse.video.pixels.screen import Box, Screen
from endoparse.video.samples.sampler import Sample, SamplerState, take_sample

_END_SLACK_SECONDS = 0.001
# Each thread has a decoder of its own, which takes hundreds of MB for 4K.
_MAX_PICTURE_THREADS = 2


def first_sample(from_seconds: float, rate_hz: float) -> tuple[int, float]:
    """The index and time of the sample that a range starts with."""
    index = math.floor(from_seconds * rate_hz + 1e-6)
    return index, round(index / rate_hz, 3)


def stop_index(end_seconds: float, rate_hz: float) -> int:
    """One more than the index of the last sample before a range's end."""
    return math.ceil((end_seconds - _END_SLACK_SECONDS) * rate_hz)


def max_shift_seconds(
    rate_hz: float, from_seconds: float = 0.0, to_seconds: float = math.inf
) -> float:
    """How far from a sample's time an I or P frame may be, to stand in for a B-frame.

    A range's samples are never shifted. A server may keep only a copy of the range, whose first and
    last frames are encoded again and so are no longer B-frames.
    """
    return 0.5 / rate_hz if (from_seconds, to_seconds) == (0, math.inf) else 0.0


class RecordingSampler:
    """Iterate to get the samples. After any sample, `state` can be saved and later resumed."""

    def __init__(
        self,
        recording: Recording,
        state: SamplerState,
        rate_hz: float,
        side_px: int,
        to_seconds: float = math.inf,
        *,
        with_thumbnails: bool = False,
    ) -> None:
        self.state, self._with_thumbnails = state, with_thumbnails
        # What the latest sample was taken from, or None in a gap.
        self.screen: Screen | None = None
        # Once iteration is over, this is where sampling ended.
        self.end_seconds = to_seconds
        # Once iteration is over, these are the parts missing anywhere before `end_seconds`.
        self.missing_parts: list[MissingPart] = []
        self._recording, self._rate_hz, self._side_px = recording, rate_hz, side_px

    def __iter__(self) -> Iterator[Sample]:
        with _open_reader(self._recording, self._next_wanted_seconds, reads_ahead=True) as reader:
            try:
                # The first sample's frame may have started a little earlier, so decode from there.
                reader.screen_at(max(0, self._next_seconds() - MAX_HOLD_SECONDS))
                while self._next_seconds() < self.end_seconds - _END_SLACK_SECONDS:
                    self.screen = screen = reader.screen_at(self._next_seconds())
                    is_new = reader.shows_frame_after((self.state.next_index - 1) / self._rate_hz)
                    self.state, sample = take_sample(
                        self.state, screen, self._side_px, is_new_frame=is_new
                    )
                    if self._with_thumbnails:
                        sample = sample.with_thumbnail(screen, self._rate_hz)
                    yield sample
            except RecordingEndedError as ended:
                self.end_seconds = min(self.end_seconds, round(ended.end_seconds, 3))
            self.missing_parts = [
                part for part in reader.missing_parts if part.at_seconds < self.end_seconds
            ]

    def _next_wanted_seconds(self, from_seconds: float) -> float:
        return math.ceil(from_seconds * self._rate_hz - 1e-6) / self._rate_hz

    def _next_seconds(self) -> float:
        return self.state.next_index / self._rate_hz


def jpegs_at(
    recording: Recording,
    crops: Iterable[tuple[float, Box]],
    make_jpeg: Callable[[Screen, Box], bytes] = full_size_jpeg,
) -> dict[float, bytes]:
    """The endoscope's picture at each time, from the frame that a sample sees. A gap has none."""
    wanted = sorted(set(crops))
    # Without an index of keyframes, each thread would read the recording from its start.
    threads = min(usable_cores(), _MAX_PICTURE_THREADS) if recording.keyframes else 1
    count = max(1, math.ceil(len(wanted) / threads))
    shares = [wanted[start : start + count] for start in range(0, len(wanted), count)]
    # Reading changes the index. The last share reads furthest, so its changes are kept.
    recordings = [*(recording.with_own_index() for _ in shares[1:]), recording]
    with ThreadPoolExecutor(threads) as pool:
        parts = pool.map(partial(_read_jpegs, make_jpeg=make_jpeg), recordings, shares)
        return {at_seconds: jpeg for part in parts for at_seconds, jpeg in part.items()}


def _read_jpegs(
    recording: Recording,
    wanted: Sequence[tuple[float, Box]],
    make_jpeg: Callable[[Screen, Box], bytes],
) -> dict[float, bytes]:
    jpegs = {}

    def next_wanted_seconds(from_seconds: float) -> float:
        return next((at for at, _ in wanted if at >= from_seconds - 1e-6), math.inf)

    with _open_reader(recording, next_wanted_seconds) as reader, suppress(RecordingEndedError):
        for at_seconds, crop in wanted:
            if screen := reader.screen_at(at_seconds):
                jpegs[at_seconds] = make_jpeg(screen, crop)
    return jpegs


def _open_reader(
    recording: Recording,
    next_wanted_seconds: Callable[[float], float],
    *,
    reads_ahead: bool = False,
) -> Reader:
    """Samples and pictures both read through this, so a picture shows its sample's frame."""
    return Reader(
        recording, next_wanted_seconds, recording.max_shift_seconds, reads_ahead=reads_ahead
    )
