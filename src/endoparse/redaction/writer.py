"""Writing the video that a `Plan` describes. This needs the recording, but no bundle."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from endoparse.arrays import Image
from endoparse.errors import Cause, RefusedError
from endoparse.models.overlay_detector import searched_size_px
from endoparse.redaction.mp4 import Encoding, write_mp4
from endoparse.redaction.overlays import OverlayFinder
from endoparse.redaction.plan import Cut, Plan
from endoparse.video.decoding.frame_times import frame_period_seconds
from endoparse.video.decoding.reader import MAX_HOLD_SECONDS, Reader, RecordingEndedError
from endoparse.video.files.recording import Recording
from endoparse.video.pixels.review_copy import open_frame
from endoparse.video.pixels.screen import Box, Screen

_RESEARCH = Encoding(max_height_px=2160, max_rate_hz=60, preset="veryfast", crf=18)
_REVIEW = Encoding(max_height_px=720, max_rate_hz=30, preset="superfast", crf=26)
_PREVIEW = Encoding(max_height_px=720, max_rate_hz=30, preset="ultrafast", crf=26)
_BLANK_SIZE_PX = (320, 240)
_MIN_RATE_HZ = Fraction(5)
# An output frame's index, time, cut and screen.
_Shown = tuple[int, float, Cut, Screen]


def write_redacted(
    recording: Recording,
    plan: Plan,
    file: BinaryIO,
    on_progress: Callable[[float, float], None] | None = None,
) -> None:
    """Write the plan's cuts end to end, with text and insets masked. It reads the video twice.

    `on_progress` gets the seconds of video done so far, and the total: once while the frames are
    searched, and again while they are written.
    """
    if not plan.cuts:
        raise RefusedError(Cause.NOTHING_INSIDE, "no frame is confidently inside the body")
    rate_hz = _rate_hz(recording, _RESEARCH)
    size_px = _size_px(_screens(recording, plan, _MIN_RATE_HZ), plan, _RESEARCH)

    def frames() -> Iterator[tuple[float, Box, Screen]]:
        for done, (_, at_seconds, cut, screen) in enumerate(_screens(recording, plan, rate_hz), 1):
            yield at_seconds, cut.crop, screen
            if on_progress:
                on_progress(float(done / rate_hz), plan.kept_seconds)

    finders: dict[Box, OverlayFinder] = defaultdict(OverlayFinder)
    for at_seconds, crop, screen in frames():
        searched_px = searched_size_px(*_upright_size_px(screen, crop))
        finders[crop].add(_upright(screen, crop, searched_px), at_seconds)
    found = {crop: finder.overlays() for crop, finder in finders.items()}
    pictures = (
        _centred(found[crop].masked(_fitted(screen, crop, size_px), at_seconds), size_px)
        for at_seconds, crop, screen in frames()
    )
    write_mp4(pictures, _frames_in(plan, rate_hz), size_px, rate_hz, _RESEARCH, file)


def write_review(recording: Recording, plan: Plan, file: BinaryIO) -> None:
    """Write the whole analysed range, black wherever the plan has no cut. Nothing is masked.

    A time in this video is the report's time minus the start of the range.
    """
    rate_hz = _rate_hz(recording, _REVIEW)
    _write_with_black(_screens(recording, plan, rate_hz), plan, rate_hz, _REVIEW, file)


def previewed_samples(plan: Plan, sample_rate_hz: float) -> list[int]:
    """The indexes of the samples that `write_preview` shows."""
    frames = _planned_frames(plan, _as_fraction(sample_rate_hz))
    return [round(at_seconds * sample_rate_hz) for _, at_seconds, _ in frames]


def write_preview(
    copied_frames: Mapping[int, bytes], plan: Plan, sample_rate_hz: float, file: BinaryIO
) -> None:
    """Like `write_review`, but from a review copy's frames, by sample index. A gap's are empty."""
    rate_hz = _as_fraction(sample_rate_hz)
    screens = (
        (index, at_seconds, cut, open_frame(frame))
        for index, at_seconds, cut in _planned_frames(plan, rate_hz)
        if (frame := copied_frames[round(at_seconds * sample_rate_hz)])
    )
    _write_with_black(screens, plan, rate_hz, _PREVIEW, file)


def _write_with_black(
    screens: Iterator[_Shown], plan: Plan, rate_hz: Fraction, encoding: Encoding, file: BinaryIO
) -> None:
    first = list(islice(screens, 1))
    size_px = _size_px(first, plan, encoding)
    frames, black = _frames_in(plan, rate_hz), np.zeros((*size_px[::-1], 3), np.uint8)

    def pictures() -> Iterator[Image]:
        done = 0
        for index, _, cut, screen in chain(first, screens):
            yield from [black] * (index - done)
            yield _centred(_fitted(screen, cut.crop, size_px), size_px)
            done = index + 1
        yield from [black] * (frames - done)

    write_mp4(pictures(), frames, size_px, rate_hz, encoding, file)


def _screens(recording: Recording, plan: Plan, rate_hz: Fraction) -> Iterator[_Shown]:
    asked_seconds, entered = 0.0, None
    with Reader(recording) as reader, suppress(RecordingEndedError):
        for index, at_seconds, cut in _planned_frames(plan, rate_hz):
            if cut is not entered:
                # The first frame may have started a little earlier, so decode from there.
                reader.screen_at(max(asked_seconds, cut.start_seconds - MAX_HOLD_SECONDS))
            asked_seconds, entered = at_seconds, cut
            if screen := reader.screen_at(at_seconds):
                yield index, at_seconds, cut, screen


def _planned_frames(plan: Plan, rate_hz: Fraction) -> Iterator[tuple[int, float, Cut]]:
    """The index, time and cut of each output frame in a cut. Index 0 starts the range."""
    origin_seconds = plan.analysed.start_seconds
    for cut in plan.cuts:
        for index in range(*(_frame_index(at - origin_seconds, rate_hz) for at in cut.span)):
            yield index, origin_seconds + float(index / rate_hz), cut


def _as_fraction(rate_hz: float) -> Fraction:
    return Fraction(rate_hz).limit_denominator(1001)


def _frame_index(seconds: float, rate_hz: Fraction) -> int:
    """The index of the first output frame at or after this time."""
    return math.ceil(seconds * rate_hz - 1e-6)


def _frames_in(plan: Plan, rate_hz: Fraction) -> int:
    return _frame_index(plan.analysed.span.seconds, rate_hz)


def _rate_hz(recording: Recording, encoding: Encoding) -> Fraction:
    """The recording's frame rate, divided by a whole number if it is over the encoding's limit."""
    rate_hz = _as_fraction(1 / frame_period_seconds(recording))
    return max(rate_hz / math.ceil(rate_hz / encoding.max_rate_hz), _MIN_RATE_HZ)


def _size_px(screens: Iterable[_Shown], plan: Plan, encoding: Encoding) -> tuple[int, int]:
    """The output size, which is the picture's size in the layout that is shown for longest."""
    seconds: dict[Box, float] = defaultdict(float)
    for cut in plan.cuts:
        seconds[cut.crop] += cut.span.seconds
    for *_, screen in screens:
        width_px, height_px = _upright_size_px(screen, max(seconds, key=seconds.__getitem__))
        half = min(1, encoding.max_height_px / height_px) / 2
        return 2 * max(1, round(width_px * half)), 2 * max(1, round(height_px * half))
    return _BLANK_SIZE_PX


def _upright_size_px(screen: Screen, crop: Box) -> tuple[float, float]:
    size_px = (crop.width * screen.display_size_px[0], crop.height * screen.display_size_px[1])
    return size_px[::-1] if screen.orientation.transpose else size_px


def _fitted(screen: Screen, crop: Box, size_px: tuple[int, int]) -> Image:
    """The picture, scaled to fit `size_px` and keeping its proportions."""
    own_px = np.array(_upright_size_px(screen, crop))
    width_px, height_px = np.rint(own_px * min(size_px / own_px)).clip(1).astype(int).tolist()
    return _upright(screen, crop, (width_px, height_px))


def _upright(screen: Screen, crop: Box, size_px: tuple[int, int]) -> Image:
    return screen.rgb(crop, size_px[::-1] if screen.orientation.transpose else size_px)


def _centred(picture: Image, size_px: tuple[int, int]) -> Image:
    canvas = np.zeros((*size_px[::-1], 3), np.uint8)
    height_px, width_px, _ = picture.shape
    left, top = (size_px[0] - width_px) // 2, (size_px[1] - height_px) // 2
    canvas[top : top + height_px, left : left + width_px] = picture
    return canvas
