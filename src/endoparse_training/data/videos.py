"""A video with its annotations, and what those settle about each sample."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.timeline.labels import OUTSIDE, REGIONS, UNINFORMATIVE, UPPER_TRACT, Procedure
from endoparse.timeline.spans import Span, subtract, union
from endoparse_training.data.footage import Footage
from endoparse_training.data.names import INSIDE, PLAIN_COLON, UNLABELLED, Split


class Source(NamedTuple):
    """For the model card, so never a file's name: that may be a patient's."""

    name: str
    licence: str


OWN_LICENCE = "that of whoever trained this bundle"
_OWN_VIDEOS = Source("Annotated videos", OWN_LICENCE)
# Less than this between two annotations, or after the last, comes of rounding their times.
_MIN_OUTSIDE_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Video:
    name: str
    footage: Footage
    # Has every label that was looked for. Outside its spans, such a label does not hold.
    spans: Mapping[str, list[Span]] = field(default_factory=dict)
    patient: str = ""
    split: Split | None = None
    source: Source = _OWN_VIDEOS
    # Further listings of the same file, which may be under other names and patients.
    copies: tuple["Video", ...] = ()

    @property
    def fingerprint(self) -> str:
        return self.footage.fingerprint

    def stretches(self) -> dict[str, int]:
        """For each label, how many separate times it holds."""
        spans = {label: list(each) for label, each in self.spans.items()}
        for region in self._regions():
            spans[region] = [
                span for place in (region, *REGIONS[region]) for span in self.of(place)
            ]
        if INSIDE in spans and OUTSIDE not in spans:
            spans[OUTSIDE] = self._left_by_inside()
        marks = (INSIDE, PLAIN_COLON, UNLABELLED)
        return {label: len(union(each)) for label, each in spans.items() if label not in marks}

    def truth(self, recorded: Mask, rate_hz: float, procedure: Procedure) -> dict[str, Floats]:
        """For each label and sample 1, 0 or NaN. `recorded` is False within a gap."""
        times = np.arange(len(recorded)) / rate_hz + 1e-6

        def during(labels: Iterable[str]) -> Mask:
            holds = np.zeros_like(recorded)
            for label in labels:
                for span in self.of(label):
                    holds[slice(*times.searchsorted(span))] = True
            return holds

        truth = {label: during([label]).astype(np.float32) for label in self.stretches()}
        for region in self._regions():
            at_a_site = during(REGIONS[region])
            for site in truth.keys() & REGIONS[region]:
                truth[site][during([region]) & ~at_a_site] = np.nan
            truth[region][at_a_site] = 1
        if OUTSIDE not in self.spans:
            inside = during(self.spans.keys() - {UNINFORMATIVE, UNLABELLED})
            elsewhere = 1 if INSIDE in self.spans else np.nan
            truth[OUTSIDE] = np.where(inside, 0, elsewhere).astype(np.float32)
        is_upper = procedure is Procedure.EGD
        # A landmark is scored only where its tract shows, and GL-Net scores valid frames only.
        hidden = (truth[OUTSIDE] == 1) | (is_upper & during([UNINFORMATIVE]))
        truth[UPPER_TRACT] = np.where(hidden, np.nan, is_upper).astype(np.float32)
        for targets in truth.values():
            targets[during([UNLABELLED]) | ~recorded] = np.nan
        return truth

    def of(self, label: str) -> list[Span]:
        return self.spans.get(label, [])

    def _left_by_inside(self) -> list[Span]:
        """The time that no annotation places in the body, or leaves in doubt."""
        marked = [span for label in self.spans.keys() - {UNINFORMATIVE} for span in self.of(label)]
        left = subtract([Span(0, self.footage.seconds)], marked)
        return [span for span in left if span.seconds >= _MIN_OUTSIDE_SECONDS]

    def _regions(self) -> list[str]:
        """Those that were looked for, as such or through all their sites."""
        looked_for = self.spans.keys()
        return [r for r, sites in REGIONS.items() if r in looked_for or looked_for >= set(sites)]
