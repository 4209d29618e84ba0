"""An annotated video, and the training targets that its annotations give each sample."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from endoparse.adaptation.reviews import REVIEWER_ERROR_SECONDS
from endoparse.arrays import Floats, Mask
from endoparse.timeline.labels import OUTSIDE, REGIONS, UNINFORMATIVE, UPPER_TRACT, Procedure
from endoparse.timeline.spans import Span, subtract, union
from endoparse_training.data.frame_sources import FrameSource
from endoparse_training.data.names import INSIDE, PLAIN_COLON, UNLABELLED, Split


class Source(NamedTuple):
    """A data set as the model card names it. Never use a file name, which may name a patient."""

    name: str
    licence: str


USER_LICENCE = "that of whoever trained this bundle"
_USER_VIDEOS = Source("Annotated videos", USER_LICENCE)
# A shorter gap between annotations, or after the last one, is only a rounding error.
_MIN_OUTSIDE_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Video:
    name: str
    frame_source: FrameSource
    # Has a key for every label that was annotated. Such a label is false outside its spans.
    spans: Mapping[str, list[Span]] = field(default_factory=dict)
    patient: str = ""
    split: Split | None = None
    source: Source = _USER_VIDEOS
    # Other entries for the same file, which may have other names and patients.
    copies: tuple["Video", ...] = ()
    # By label: an arrival that was annotated with no end. Its first seconds are among `spans`.
    arrivals: Mapping[str, float] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        return self.frame_source.fingerprint

    def count_examples(self) -> dict[str, int]:
        """For each label, the number of separate stretches of video that show it."""
        spans = {label: list(each) for label, each in self.spans.items()}
        for region in self._annotated_regions():
            spans[region] = [
                span for place in (region, *REGIONS[region]) for span in self.spans_for(place)
            ]
        if INSIDE in spans and OUTSIDE not in spans:
            spans[OUTSIDE] = self._implied_outside_spans()
        marks = (INSIDE, PLAIN_COLON, UNLABELLED)
        return {label: len(union(each)) for label, each in spans.items() if label not in marks}

    def truth(self, recorded: Mask, rate_hz: float, procedure: Procedure) -> dict[str, Floats]:
        """Each label's target at each sample: 1, 0 or NaN. `recorded` is False within a gap."""
        times = np.arange(len(recorded)) / rate_hz + 1e-6

        def during(labels: Iterable[str]) -> Mask:
            holds = np.zeros_like(recorded)
            for label in labels:
                for span in self.spans_for(label):
                    holds[slice(*times.searchsorted(span))] = True
            return holds

        truth = {label: during([label]).astype(np.float32) for label in self.count_examples()}
        for label, at_seconds in self.arrivals.items():
            # The arrival may be marked late, and the landmark may be seen again long after it.
            doubtful = at_seconds - REVIEWER_ERROR_SECONDS, (at_seconds + times[-1]) / 2
            targets = truth[label][slice(*times.searchsorted(doubtful))]
            targets[targets == 0] = np.nan
        for region in self._annotated_regions():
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

    def spans_for(self, label: str) -> list[Span]:
        return self.spans.get(label, [])

    def _implied_outside_spans(self) -> list[Span]:
        """The stretches that no annotation marks as inside the body or as uncertain."""
        marked = [
            span for label in self.spans.keys() - {UNINFORMATIVE} for span in self.spans_for(label)
        ]
        left = subtract([Span(0, self.frame_source.seconds)], marked)
        return [span for span in left if span.seconds >= _MIN_OUTSIDE_SECONDS]

    def _annotated_regions(self) -> list[str]:
        """The regions that were annotated, either directly or through all of their sites."""
        annotated = self.spans.keys()
        return [r for r, sites in REGIONS.items() if r in annotated or annotated >= set(sites)]
