"""Telling the endoscope's video stream from a room camera's, without a model.

The choice depends only on the recording's bytes, so every mode and every resumed job agrees.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Image
from endoparse.errors import Cause, RefusedError
from endoparse.video.decoding.reader import Reader, RecordingEndedError
from endoparse.video.files.recording import Recording
from endoparse.video.pixels.appearance import (
    SIDE_PX,
    has_black_corners,
    has_glints,
    looks_like_mucosa,
)
from endoparse.video.pixels.crop import find_still_crop
from endoparse.video.pixels.screen import Box

# Pictures are taken over the whole length, because the endoscope may be outside the body for most
# of it. The second, denser search finds a short exam in a long recording.
_PICTURE_COUNTS = (64, 512)
_MIN_STEP_SECONDS = 0.25
_MIN_MUCOSA_PICTURES = 3
# Shares of a stream's pictures that look like mucosa. A room camera's pictures rarely do.
_MOSTLY_SHARE, _RARELY_SHARE = 0.5, 0.08
# A fixed camera's picture differs from its median picture only where somebody moves.
_MOVED_LEVELS, _MIN_MOVED_SHARE = 6, 0.3
_MIN_GLINTING_SHARE = 0.25
_MAX_COPY_DIFFERENCE = 0.5


class StreamAppearance(NamedTuple):
    """Small pictures of one stream at one moment."""

    screen: Image
    # The screen without borders and panels.
    picture: Image


class _Evidence(NamedTuple):
    rank: int
    mucosa_count: int
    mucosa_share: float
    # An endoscope's picture is round or octagonal, unless somebody has cropped it.
    is_masked: bool
    # Mucosa is wet, and skin and wood are not.
    is_wet: bool


def find_endoscope_stream(recording: Recording, stream_count: int) -> int:
    """The rank of the endoscope's stream. All the recording's inputs must have the same streams."""
    length_seconds = recording.estimated_seconds or 0
    for count in _PICTURE_COUNTS:
        appearances = [_sample_stream(recording, rank, count) for rank in range(stream_count)]
        if (rank := choose_stream(appearances)) is not None:
            return rank
        if 0 < length_seconds <= count * _MIN_STEP_SECONDS:
            break
    raise RefusedError(
        Cause.AMBIGUOUS_STREAMS,
        f"the file holds {stream_count} video streams, and their pictures do not show which is the "
        "endoscope's; copy that stream alone, as with `ffmpeg -i IN -map 0:v:N -c copy OUT`",
    )


def choose_stream(appearances: Sequence[Sequence[StreamAppearance | None]]) -> int | None:
    """The endoscope's rank, or None if unclear. `appearances` is by rank, at shared times."""
    # Leave out thumbnails, which have one picture, and smaller copies of a larger stream.
    ranks = [
        rank
        for rank, own in enumerate(appearances)
        if len(own) != 1 and not any(_is_copy(own, larger) for larger in appearances[:rank])
    ]
    if len(ranks) == 1:
        return ranks[0]
    streams = [_evidence(rank, list(filter(None, appearances[rank]))) for rank in ranks]
    likely = [each for each in streams if each.mucosa_count >= _MIN_MUCOSA_PICTURES]
    if any(each.is_masked for each in likely):
        likely = [each for each in likely if each.is_masked]
    elif any(each.is_masked for each in streams):
        # The masked stream may be an endoscope that never entered the body.
        likely = [each for each in likely if each.is_wet and each.mucosa_share >= _MOSTLY_SHARE]
    if any(each.mucosa_share >= _MOSTLY_SHARE for each in likely):
        likely = [each for each in likely if each.mucosa_share > _RARELY_SHARE]
    return likely[0].rank if len(likely) == 1 else None


def _sample_stream(recording: Recording, rank: int, count: int) -> list[StreamAppearance | None]:
    """About `count` appearances, with None in a gap. The list is empty if decoding fails."""
    inputs = tuple(replace(video_input, stream_rank=rank) for video_input in recording.inputs)
    step_seconds = max(_MIN_STEP_SECONDS, (recording.estimated_seconds or 0) / count)
    appearances: list[StreamAppearance | None] = []
    at_seconds = 0.0
    try:
        with Reader(replace(recording, inputs=inputs)) as reader, suppress(RecordingEndedError):
            while True:
                screen, size_px = reader.screen_at(at_seconds), (SIDE_PX, SIDE_PX)
                boxes = (Box(), find_still_crop(screen)) if screen else ()
                appearances.append(
                    StreamAppearance(*(screen.rgb(box, size_px) for box in boxes))
                    if screen
                    else None
                )
                # The stated length may be far too short, so the steps grow once it is passed.
                step_seconds = max(step_seconds, at_seconds / count)
                # A short first step shows whether the stream is a single picture.
                at_seconds += step_seconds if at_seconds else _MIN_STEP_SECONDS
    except RefusedError as refusal:
        if refusal.cause is not Cause.UNDECODABLE:
            raise
        return []
    return appearances


def _evidence(rank: int, appearances: Sequence[StreamAppearance]) -> _Evidence:
    if not appearances:
        return _Evidence(rank, 0, 0, is_masked=False, is_wet=False)
    median = np.median([each.picture for each in appearances], axis=0)
    mucosa = [
        each.picture
        for each in appearances
        if looks_like_mucosa(each.picture)
        and (abs(each.picture - median).max(axis=2) > _MOVED_LEVELS).mean() >= _MIN_MOVED_SHARE
    ]
    judged = mucosa or [each.picture for each in appearances]
    is_masked = sum(map(has_black_corners, judged)) > len(judged) / 2
    is_wet = sum(map(has_glints, mucosa)) > _MIN_GLINTING_SHARE * len(mucosa)
    return _Evidence(rank, len(mucosa), len(mucosa) / len(appearances), is_masked, is_wet)


def _is_copy(
    one: Sequence[StreamAppearance | None], other: Sequence[StreamAppearance | None]
) -> bool:
    """Whether two streams are far more alike at the same moment than at different moments."""
    pairs = [(a.screen, b.screen) for a, b in zip(one, other, strict=False) if a and b]
    if len(pairs) < 2:
        return False
    ones, others = np.array(pairs, np.int16).swapaxes(0, 1)
    apart = abs(ones - np.roll(others, len(pairs) // 2, axis=0)).mean()
    return bool(abs(ones - others).mean() < _MAX_COPY_DIFFERENCE * apart)
