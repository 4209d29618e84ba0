"""Turns a bundle's predictions on the test split into the evidence that decides a label's kind."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from endoparse.models.bundle import Bundle
from endoparse.models.evidence import (
    ARRIVAL_LABELS,
    TIMELY_SECONDS,
    ArrivalScores,
    Evidence,
    FrameScores,
)
from endoparse.report import Report
from endoparse.timeline.labels import CECUM, ILEUM, Procedure
from endoparse.timeline.tracks import true_ranges
from endoparse.video.samples.sampler import Sample
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.videos import Video
from endoparse_training.evaluation.predictions import PicturePredictions, Predictor, VideoPrediction
from endoparse_training.progress import with_progress
from endoparse_training.targets import column


@dataclass(frozen=True)
class Results:
    """A bundle's predictions on the stills and videos of one data set."""

    stills: PicturePredictions | None
    videos: Sequence[VideoPrediction] = ()

    @classmethod
    def from_dataset(
        cls,
        bundle: Bundle,
        procedure: Procedure,
        dataset: Dataset,
        cached_samples: Callable[[Video], Iterable[Sample]] | None = None,
    ) -> Self:
        """`cached_samples` gives a video's samples from a cache, to avoid decoding it again."""
        predictor, videos = Predictor(bundle), dataset.videos
        return cls(
            predictor.predict_stills(dataset.stills) if dataset.stills else None,
            [
                predictor.predict_video(
                    video, procedure, cached_samples(video) if cached_samples else None
                )
                for video in with_progress(videos, "Scoring videos", len(videos))
            ],
        )

    @cached_property
    def frames(self) -> PicturePredictions | None:
        return PicturePredictions.from_frames(self.videos) if self.videos else None

    @cached_property
    def reports(self) -> PicturePredictions | None:
        return PicturePredictions.from_reports(self.videos) if self.videos else None

    def evidence(
        self, label: str, training_examples: int, *, stills_are_evidence: bool = True
    ) -> Evidence:
        """The reports' segments decide if the test videos allow, because measures use segments."""
        parts = {"reports": self.reports, "single frames": self.frames, "stills": self.stills}
        scores = {name: s for name, each in parts.items() if each and (s := each.scores(label))}
        stretches = sum(each.video.count_examples().get(label, 0) for each in self.videos)
        for name in scores.keys() - {"stills"}:
            scores[name] = scores[name].model_copy(
                update={"stretches": stretches or len(self.videos)}
            )
        arrivals = arrival_scores(self.videos, label) if label in ARRIVAL_LABELS else None
        evidence = _build_evidence(
            training_examples, scores, arrivals, stills_are_evidence=stills_are_evidence
        )
        showing = [each.video for each in self.videos if each.video.spans_for(label)]
        is_from_arrivals = bool(showing) and all(label in video.arrivals for video in showing)
        return evidence.model_copy(update={"is_from_arrivals": is_from_arrivals})


def best_possible_evidence(
    label: str, training_examples: int, test: Dataset, *, stills_are_evidence: bool
) -> Evidence:
    """The evidence that a bundle would have if it made no mistake on this test split."""
    stretches = [video.count_examples().get(label, 0) for video in test.videos]
    in_stills = sum(still.count_examples().get(label, 0) for still in test.stills)
    scores = {
        name: FrameScores(positives=count, negatives=1, auc=1, sensitivity=1, specificity=1)
        for name, count in (("reports", sum(stretches)), ("stills", in_stills))
        if count
    }
    reached = sum(map(bool, stretches))
    arrivals = ArrivalScores(procedures=reached, timely_arrivals=reached, claims_when_cut_off=0)
    return _build_evidence(
        training_examples, scores, arrivals, stills_are_evidence=stills_are_evidence
    )


def _build_evidence(
    training_examples: int,
    scores: Mapping[str, FrameScores],
    arrivals: ArrivalScores | None,
    *,
    stills_are_evidence: bool,
) -> Evidence:
    # Single frames are the last resort. They decide for `upper_tract`, which has no segments.
    preferred = ["reports", *["stills"] * stills_are_evidence, "single frames"]
    deciding = next((name for name in preferred if name in scores), None)
    return Evidence(
        training_examples=training_examples,
        test=scores[deciding] if deciding else None,
        test_subsets={name: each for name, each in scores.items() if name != deciding},
        whole_procedures=arrivals,
    )


def segment_starts(report: Report, *labels: str) -> list[float]:
    """When each segment of these labels starts, whether reported or only suggested."""
    return [segment.start_seconds for segment in report.segments if segment.label in labels]


def never_reaches(prediction: VideoPrediction, label: str) -> bool:
    """Whether the annotations rule the label out. Reaching the ileum implies reaching the cecum."""
    if label == CECUM and (column(prediction.truth, ILEUM) == 1).any():
        return False
    return bool(np.all(column(prediction.truth, label)[prediction.tracks.recorded] == 0))


def arrival_scores(predictions: Sequence[VideoPrediction], label: str) -> ArrivalScores | None:
    reached = [each for each in predictions if label in each.cut_off]
    if not reached:
        return None

    def is_timely(prediction: VideoPrediction) -> bool:
        true_seconds = prediction.tracks.seconds_at(
            true_ranges(prediction.truth[label] == 1)[0].start
        )
        found = segment_starts(prediction.report, label)
        return bool(found) and abs(found[0] - true_seconds) <= TIMELY_SECONDS

    false = [
        bool(segment_starts(each.report, label))
        for each in predictions
        if never_reaches(each, label)
    ]
    return ArrivalScores(
        procedures=len(reached),
        timely_arrivals=sum(map(is_timely, reached)),
        claims_when_cut_off=sum(
            bool(segment_starts(each.cut_off[label], label)) for each in reached
        ),
        claims_when_not_reached=sum(false) if false else None,
    )
