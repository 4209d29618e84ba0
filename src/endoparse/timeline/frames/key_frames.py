"""Choosing the picture that stands for each finding."""

from collections.abc import Iterable

import numpy as np

from endoparse.record import Record
from endoparse.timeline.frames.safe_frames import find_safe_stretches
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, LabelType
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Timeline
from endoparse.timeline.tracks import Tracks
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.signals import SHARPNESS


class KeyFrame(Record):
    label: str
    at_seconds: float
    # Where the endoscope's picture lies in that frame.
    crop: Box


class KeyFramePicker:
    """Picks only frames that are safe to show, and only from before `until_seconds`."""

    def __init__(self, tracks: Tracks, timeline: Timeline, until_seconds: float) -> None:
        self._tracks, self._timeline = tracks, timeline
        self._safe = np.zeros_like(tracks.recorded)
        outside = [each.span for each in timeline.segments if each.label == OUTSIDE]
        for stretch in find_safe_stretches(tracks, outside):
            self._safe[stretch.row_range.rows] = True
        blank = [each.span for each in timeline.no_view]
        self._safe &= ~tracks.mask([*blank, Span(until_seconds, timeline.analysed.end_seconds)])

    def for_findings(self) -> tuple[KeyFrame, ...]:
        """A key frame for each landmark that was seen, and one for each episode."""
        timeline, picks = self._timeline, []
        names = sorted({segment.label for segment in timeline.segments})
        for name in names:
            if timeline.label(name).type is LabelType.LANDMARK:
                picks.append(self.best(name, timeline.spans(name)))
        for name in names:
            if timeline.label(name).type is LabelType.EPISODE:
                picks += [self.best(name, [episode]) for episode in timeline.episodes(name)]
        return tuple(sorted(filter(None, picks), key=lambda each: each.at_seconds))

    def best(self, label: str, spans: Iterable[Span]) -> KeyFrame | None:
        """The sharpest of the frames that show the label well, if any of them is safe to show."""
        tracks = self._tracks
        within = np.zeros_like(self._safe)
        for span in spans:
            within[tracks.nearest_rows(span).rows] = True
        rows = np.flatnonzero(within & self._safe)
        if not rows.size:
            return None
        # A person may name a label that the model does not know.
        probability = tracks.frame[label][rows] + 0.01 if label in tracks.frame else 1.0
        sharpness = tracks.signals[SHARPNESS][rows]
        score = probability * (1 - tracks.frame[UNINFORMATIVE][rows]) * np.sqrt(sharpness)
        if label != TOOL and TOOL in tracks.frame:
            # A tool hides the landmark behind it.
            score *= 1 - 0.5 * tracks.frame[TOOL][rows]
        row = int(rows[score.argmax()])
        crop = Box(*(round(side, 4) for side in tracks.crops[row].tolist()))
        return KeyFrame(label=label, at_seconds=tracks.seconds_at(row), crop=crop)
