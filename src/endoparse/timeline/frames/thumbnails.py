"""Choosing among the thumbnails of a recording: a strip of any range, and the storyboard."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from endoparse.arrays import Floats, Mask
from endoparse.timeline.frames.key_frames import KeyFrame
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.signals import COLOUR_SIGNALS, SHARPNESS
from endoparse.video.samples.thumbnails import PICTURED_VIEWS, thumbnail_step

# The labels of a storyboard's frames.
PHOTO, VIEW = "photo", "view"

# A storyboard has a picture for each slot of time. In CAS-Colon the median visit to the cecum lasts
# 17.5 s, so a slot lasts about half of that, unless there would be too many pictures to scan.
_USUAL_SLOTS, _MAX_SLOTS = 48, 144
_MIN_SLOT_SECONDS, _MAX_SLOT_SECONDS = 4.0, 10.0
# Two pictures look different if their colours are this far apart in CIELAB.
_DIFFERENT_COLOURS = 8.0


def has_thumbnail(tracks: Tracks) -> Mask:
    """The samples that get a thumbnail, whether or not they are safe to show."""
    indices = tracks.samples_in(tracks.analysed.start_seconds) + np.arange(len(tracks.recorded))
    is_pictured = True if tracks.views is None else np.isin(tracks.views, PICTURED_VIEWS)
    is_due: Mask = indices % thumbnail_step(tracks.sample_rate_hz) == 0
    return tracks.recorded & is_pictured & is_due


@dataclass(frozen=True)
class SafeThumbnails:
    """The samples that have a thumbnail and are safe to show, in order of time."""

    at_seconds: NDArray[np.float64]
    crops: Floats
    # Higher for a picture that is sharp and shows tissue.
    clarity: Floats
    # A row of `COLOUR_SIGNALS` for each. It is NaN in tracks that were stored by release 0.4.0.
    colours: Floats

    @classmethod
    def find(cls, tracks: Tracks, safe: Mask) -> Self:
        rows = np.flatnonzero(safe & has_thumbnail(tracks))
        indices = tracks.samples_in(tracks.analysed.start_seconds) + rows
        is_tissue = 1 - tracks.frame[UNINFORMATIVE][rows]
        return cls(
            np.array([round(index / tracks.sample_rate_hz, 3) for index in indices.tolist()]),
            tracks.crops[rows],
            is_tissue * np.sqrt(tracks.signals[SHARPNESS][rows]),
            np.column_stack([tracks.signal(name)[rows] for name in COLOUR_SIGNALS]),
        )

    def among(self, frames: Iterable[KeyFrame]) -> list[KeyFrame]:
        """Those of another revision's frames that are safe here too."""
        return [frame for frame in frames if frame.at_seconds in self.at_seconds]

    def strip(self, span: Span, count: int) -> list[KeyFrame]:
        """Up to `count` frames, spread evenly over the span. Each is the clearest of its part."""
        parts = np.array_split(self._within(span), count)
        return [self._frame(VIEW, self._clearest(part)) for part in parts if part.size]

    def storyboard(
        self, exam: Span, photos: Iterable[Span], highlights: Iterable[KeyFrame]
    ) -> tuple[KeyFrame, ...]:
        """A frame of each photo, the highlights, and a frame of each slot of time that has neither.

        The slots depend only on `exam`, so hiding some frames changes no distant picture.
        """
        # The slack allows for a sample rate at which times are rounded.
        times_seconds = [frame.at_seconds - 0.01 for frame in highlights]
        labels = dict.fromkeys(np.searchsorted(self.at_seconds, times_seconds).tolist(), VIEW)
        for within in filter(len, map(self._within, photos)):
            labels = {position: labels[position] for position in labels.keys() - within.tolist()}
            labels[self._clearest(within)] = PHOTO
        wanted = np.clip(exam.seconds / _MAX_SLOT_SECONDS, _USUAL_SLOTS, _MAX_SLOTS)
        slots = math.ceil(min(wanted, exam.seconds / _MIN_SLOT_SECONDS))
        before: int | None = None
        for slot in pairwise(np.linspace(*exam, slots + 1).tolist()):
            within = self._within(Span(*slot))
            if shown := [position for position in within.tolist() if position in labels]:
                before = shown[-1]
            elif within.size:
                before = self._clearest(within, unlike=before)
                labels[before] = VIEW
        return tuple(self._frame(labels[position], position) for position in sorted(labels))

    def _within(self, span: Span) -> NDArray[np.intp]:
        """The positions of the thumbnails from the span's start up to its end."""
        return np.arange(*np.searchsorted(self.at_seconds, span))

    def _clearest(self, positions: NDArray[np.intp], unlike: int | None = None) -> int:
        """A picture that looks the same as the one at `unlike` counts as half as clear."""
        score = self.clarity[positions]
        if unlike is not None:
            distance = np.linalg.norm(self.colours[positions] - self.colours[unlike], axis=1)
            score = score * (1 + np.fmin(distance / _DIFFERENT_COLOURS, 1))
        return int(positions[score.argmax()])

    def _frame(self, label: str, position: int) -> KeyFrame:
        crop = Box(*self.crops[position].tolist()).rounded()
        return KeyFrame(label=label, at_seconds=float(self.at_seconds[position]), crop=crop)
