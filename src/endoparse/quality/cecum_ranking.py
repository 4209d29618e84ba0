"""Ranking the places in a colonoscopy that may be the cecum.

The ranking only orders what a person is shown. No measure depends on it.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.timeline.frames.dwells import find_dwells
from endoparse.timeline.frames.key_frames import KeyFrame, KeyFramePicker
from endoparse.timeline.labels import CECUM, OUTSIDE, RECTAL_RETROFLEXION, TOOL, UNINFORMATIVE
from endoparse.timeline.segments.finding import (
    CANDIDATE_THRESHOLDS,
    find_supported_ranges,
)
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Photo, Timeline
from endoparse.timeline.tracks import RowRange, Tracks, true_ranges
from endoparse.timeline.visibility import Visibility

# The cecum's landmarks go out of view during a visit. Signs this close together are one visit.
_SAME_VISIT_SECONDS = 15.0
# A photo or dwell this soon before a tool is probably of a polyp.
_BEFORE_TOOL_SECONDS = 20.0
# The encoder's score is averaged over this long, and stands out if it is then this many standard
# deviations above the exam's usual score.
_SMOOTHING_SECONDS, _OUTSTANDING_DEVIATIONS = 8.0, 2.5
_MAX_DEVIATIONS = 6.0
# The cecum is usually reached at about this share of the time inside the body, give or take.
_USUAL_POSITION, _POSITION_SPREAD = 0.45, 0.25
# The length of a candidate that has nothing in its favour but its position.
_PLAIN_SECONDS = 5.0

# What each sign adds to a candidate's score. They were chosen on validation stills.
_PEAK_WEIGHT, _LENGTH_WEIGHT, _ENCODER_WEIGHT = 2.0, 1.0, 0.4
_PHOTO_WEIGHT, _DWELL_WEIGHT, _ELSEWHERE_WEIGHT = 2.5, 1.0, -3.0
# The cecum is often left and entered again. Of the visits that the model is sure of, the first is
# the arrival.
_SURE_PROBABILITY, _SURE_SECONDS, _FIRST_WEIGHT = 0.9, 5.0, 3.0


class Sign(StrEnum):
    """What speaks for a candidate."""

    MODEL = "model"
    PHOTO = "photo"
    DWELL = "dwell"
    # Given only when there is no other sign anywhere in the exam.
    POSITION = "position"


class Visit(NamedTuple):
    row_range: RowRange
    signs: tuple[Sign, ...]

    @property
    def is_guess(self) -> bool:
        return Sign.POSITION in self.signs


class CecumRanker:
    def __init__(self, tracks: Tracks, timeline: Timeline, photos: Iterable[Photo] = ()) -> None:
        """`photos` count together with the timeline's own, which are only the freezes."""
        inside = tracks.mask(Visibility(timeline).stays()) & ~tracks.long_unseen
        inside &= ~tracks.mask(_spans(timeline, OUTSIDE))
        self._inside = inside
        self._tracks, self._label = tracks, timeline.label(CECUM)
        self._has_model = CECUM in tracks.temporal
        self._clear = inside & tracks.live & (tracks.temporal[UNINFORMATIVE] < 0.5)
        self._photo_spans = sorted({each.span for each in (*timeline.photos, *photos)})
        self._photos = inside & tracks.mask(self._photo_spans)
        self._dwells = inside & find_dwells(tracks, self._clear | self._photos)
        self._position = np.cumsum(inside) / max(1, inside.sum())
        self._deviations = self._find_deviations()
        polyps = [Span(start - _BEFORE_TOOL_SECONDS, end) for start, end in _spans(timeline, TOOL)]
        self._elsewhere = tracks.mask(polyps + _spans(timeline, RECTAL_RETROFLEXION))

    def rank(self, allowed: Mask) -> list[Visit]:
        """The likeliest visits within the `allowed` samples, best first.

        There is at least one if any of those samples is a clear view inside the body.
        """
        free = allowed & self._inside
        visits = list(self._find_visits(free)) or self._plain_visits(free)
        first = min(filter(self._is_sure, visits), default=None)
        visits.sort(key=lambda each: -self._score(each) - _FIRST_WEIGHT * (each is first))
        return visits[: self._label.max_candidates]

    def pick_frame(self, visit: Visit, picker: KeyFramePicker) -> KeyFrame | None:
        """The endoscopist's photo, unless the encoder sees the cecum only in another frame."""
        span = self._tracks.to_span(visit.row_range)
        photos = [photo for photo in self._photo_spans if photo.overlaps(span)]
        frames = filter(None, (picker.best(CECUM, photos), picker.best(CECUM, [span])))
        return max(frames, key=self._is_recognised, default=None)

    def _is_recognised(self, frame: KeyFrame) -> bool:
        tracks = self._tracks
        row = tracks.samples_in(frame.at_seconds - tracks.analysed.start_seconds)
        return self._has_model and bool(tracks.frame[CECUM][row] > tracks.frame_thresholds[CECUM])

    def _is_sure(self, visit: Visit) -> bool:
        if not self._has_model:
            return False
        sure = self._tracks.temporal[CECUM][visit.row_range.rows] >= _SURE_PROBABILITY
        return bool(sure.sum() >= self._tracks.samples_in(_SURE_SECONDS))

    def _find_visits(self, free: Mask) -> Iterator[Visit]:
        """Stronger signs come first, so that a weak one never moves a strong one's start."""
        tracks, unused = self._tracks, free.copy()
        margin = tracks.samples_in(_SAME_VISIT_SECONDS)

        def take(ranges: list[RowRange], *signs: Sign) -> Iterator[Visit]:
            for visit in _joined(ranges, unused, margin):
                near = slice(max(0, visit.start - margin), visit.stop + margin)
                unused[near] = False
                seen = {Sign.PHOTO: self._photos, Sign.DWELL: self._dwells}
                yield Visit(visit, (*signs, *(s for s, rows in seen.items() if rows[near].any())))

        for threshold in CANDIDATE_THRESHOLDS if self._has_model else ():
            supported = find_supported_ranges(tracks, self._label, unused, threshold)
            yield from take(supported, Sign.MODEL)
        stands_out = self._clear & (self._deviations > _OUTSTANDING_DEVIATIONS)
        yield from take(true_ranges(stands_out & unused), Sign.MODEL)
        yield from take(true_ranges((self._photos | self._dwells) & unused))

    def _plain_visits(self, free: Mask) -> list[Visit]:
        """The clear view that is nearest to the cecum's usual position."""
        rows = np.flatnonzero(self._clear & free)
        if not rows.size:
            return []
        start = int(rows[np.abs(self._position[rows] - _USUAL_POSITION).argmin()])
        ahead = free[start : start + max(1, self._tracks.samples_in(_PLAIN_SECONDS))]
        return [Visit(RowRange(start, start + true_ranges(ahead)[0].stop), (Sign.POSITION,))]

    def _score(self, visit: Visit) -> float:
        """Roughly the log of the odds that the visit is the arrival."""
        tracks, rows = self._tracks, visit.row_range.rows
        score = -0.5 * ((self._position[rows.start] - _USUAL_POSITION) / _POSITION_SPREAD) ** 2
        if self._has_model:
            probability = tracks.temporal[CECUM][rows]
            score += _PEAK_WEIGHT * probability.max()
            score += _LENGTH_WEIGHT * np.log1p(probability.sum() / tracks.sample_rate_hz)
        score += _ENCODER_WEIGHT * np.clip(self._deviations[rows].max(), 0, _MAX_DEVIATIONS)
        score += _PHOTO_WEIGHT * (Sign.PHOTO in visit.signs)
        score += _DWELL_WEIGHT * (Sign.DWELL in visit.signs)
        return float(score + _ELSEWHERE_WEIGHT * self._elsewhere[rows].mean())

    def _find_deviations(self) -> Floats:
        """How far the encoder's cecum score stands above what is usual in this exam.

        On unfamiliar video the score may stay far below any threshold, and still peak in the cecum.
        """
        tracks, clear = self._tracks, self._clear
        deviations = np.zeros(len(clear), np.float32)
        window = np.ones(max(1, tracks.samples_in(_SMOOTHING_SECONDS)))
        if not self._has_model or clear.sum() < len(window):
            return deviations
        probability = tracks.frame[CECUM][clear].clip(1e-4, 1 - 1e-4)
        log_odds = np.log(probability / (1 - probability))
        smoothed = np.convolve(log_odds - np.median(log_odds), window / len(window), "same")
        smoothed -= np.median(smoothed)
        # For normal data, this multiple of the median deviation is the standard deviation.
        if spread := 1.48 * np.median(np.abs(smoothed)):
            deviations[clear] = smoothed / spread
        return deviations


def _spans(timeline: Timeline, label: str) -> list[Span]:
    """Unlike `Timeline.spans`, this includes what the model only suggests."""
    return [each.span for each in timeline.segments if each.label == label]


def _joined(ranges: list[RowRange], allowed: Mask, max_pause_samples: int) -> list[RowRange]:
    joined: list[RowRange] = []
    for start, stop in ranges:
        pause = RowRange(joined[-1].stop, start) if joined else None
        is_same = pause and pause.samples <= max_pause_samples and allowed[pause.rows].all()
        joined.append(RowRange(joined.pop().start if is_same else start, stop))
    return joined
