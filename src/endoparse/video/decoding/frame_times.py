"""When a recording's frames start, found without decoding them."""

import numpy as np
from numpy.typing import NDArray

from endoparse.video.decoding.packets import Clock
from endoparse.video.files.recording import Recording


def frame_period_seconds(recording: Recording) -> float:
    """The usual time from one frame to the next, in the recording's first file."""
    first = recording.inputs[0]
    with first.open(recording.settings) as (_, stream):
        return first.period_seconds(stream)


def frame_starts_seconds(recording: Recording) -> NDArray[np.float64]:
    """When each frame starts, by its timestamp, and then when the last one ends."""
    clock = Clock(recording.settings)
    times: list[float | None] = []
    for video_input in recording.inputs:
        with video_input.open(recording.settings) as (container, stream):
            packets = clock.packets(video_input, container, stream)
            times += [each.at_seconds for each in packets if not each.packet.is_discard]
    stamped = [index for index, at_seconds in enumerate(times) if at_seconds is not None]
    known = sorted(at_seconds for at_seconds in times if at_seconds is not None)
    return np.interp(range(len(times) + 1), [*stamped, len(times)], [*known, clock.end_seconds])
