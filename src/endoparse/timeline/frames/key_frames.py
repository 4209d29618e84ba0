"""Choosing the picture that stands for each finding."""

from collections.abc import Iterable

import numpy as np

from endoparse.arrays import Mask
from endoparse.record import Record
from endoparse.timeline.labels import TOOL, UNINFORMATIVE, LabelType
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
    """Picks only among the `safe` samples."""

    def __init__(self, tracks: Tracks, timeline: Timeline, safe: Mask) -> None:
        self._tracks, self._timeline, self._safe = tracks, timeline, safe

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
        crop = Box(*tracks.crops[row].tolist()).rounded()
        return KeyFrame(label=label, at_seconds=tracks.seconds_at(row), crop=crop)
