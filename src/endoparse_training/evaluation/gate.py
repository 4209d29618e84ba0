"""The evidence that decides a label's kind, from a bundle's outcomes on the test split."""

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
from endoparse_training.evaluation.outcomes import Answers, Examiner, Outcome
from endoparse_training.progress import tracked
from endoparse_training.targets import column


@dataclass(frozen=True)
class Results:
    stills: Answers | None
    videos: Sequence[Outcome] = ()

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        procedure: Procedure,
        dataset: Dataset,
        kept_samples: Callable[[Video], Iterable[Sample]] | None = None,
    ) -> Self:
        """`kept_samples` gives a video's samples from a cache, to save decoding it again."""
        examiner, videos = Examiner(bundle), dataset.videos
        return cls(
            examiner.try_stills(dataset.stills) if dataset.stills else None,
            [
                examiner.try_video(video, procedure, kept_samples(video) if kept_samples else None)
                for video in tracked(videos, "Scoring videos", len(videos))
            ],
        )

    @cached_property
    def frames(self) -> Answers | None:
        return Answers.of_frames(self.videos) if self.videos else None

    @cached_property
    def reports(self) -> Answers | None:
        return Answers.of_reports(self.videos) if self.videos else None

    def evidence(
        self, label: str, training_examples: int, *, stills_decide: bool = True
    ) -> Evidence:
        """The reports' own segments are judged wherever videos allow: measures are made of them."""
        parts = {"reports": self.reports, "single frames": self.frames, "stills": self.stills}
        scores = {name: s for name, each in parts.items() if each and (s := each.scores(label))}
        stretches = sum(each.video.stretches().get(label, 0) for each in self.videos)
        for name in scores.keys() - {"stills"}:
            scores[name] = scores[name].model_copy(
                update={"stretches": stretches or len(self.videos)}
            )
        arrivals = arrival_scores(self.videos, label) if label in ARRIVAL_LABELS else None
        return _judged(training_examples, scores, arrivals, stills_decide=stills_decide)


def flawless_evidence(
    label: str, training_examples: int, test: Dataset, *, stills_decide: bool
) -> Evidence:
    """What a bundle that made no mistake on this test split would have to show."""
    stretches = [video.stretches().get(label, 0) for video in test.videos]
    in_stills = sum(still.stretches().get(label, 0) for still in test.stills)
    scores = {
        name: FrameScores(positives=count, negatives=1, auc=1, sensitivity=1, specificity=1)
        for name, count in (("reports", sum(stretches)), ("stills", in_stills))
        if count
    }
    reached = sum(map(bool, stretches))
    arrivals = ArrivalScores(procedures=reached, timely_arrivals=reached, claims_when_cut_off=0)
    return _judged(training_examples, scores, arrivals, stills_decide=stills_decide)


def _judged(
    training_examples: int,
    scores: Mapping[str, FrameScores],
    arrivals: ArrivalScores | None,
    *,
    stills_decide: bool,
) -> Evidence:
    # `upper_tract` has no segments.
    judges = ["reports", *["stills"] * stills_decide, "single frames"]
    judge = next((name for name in judges if name in scores), None)
    return Evidence(
        training_examples=training_examples,
        test=scores[judge] if judge else None,
        test_subsets={name: each for name, each in scores.items() if name != judge},
        whole_procedures=arrivals,
    )


def claims(report: Report, *labels: str) -> list[float]:
    """When each segment of these labels starts, whether reported or only suggested."""
    return [segment.start_seconds for segment in report.segments if segment.label in labels]


def never_reaches(outcome: Outcome, label: str) -> bool:
    """Whether the annotations rule it out. The ileum is reached by way of the cecum."""
    if label == CECUM and (column(outcome.truth, ILEUM) == 1).any():
        return False
    return bool(np.all(column(outcome.truth, label)[outcome.tracks.recorded] == 0))


def arrival_scores(outcomes: Sequence[Outcome], label: str) -> ArrivalScores | None:
    reached = [each for each in outcomes if label in each.cut_off]
    if not reached:
        return None

    def is_timely(outcome: Outcome) -> bool:
        true_seconds = outcome.tracks.seconds_at(true_ranges(outcome.truth[label] == 1)[0].start)
        found = claims(outcome.report, label)
        return bool(found) and abs(found[0] - true_seconds) <= TIMELY_SECONDS

    false = [bool(claims(each.report, label)) for each in outcomes if never_reaches(each, label)]
    return ArrivalScores(
        procedures=len(reached),
        timely_arrivals=sum(map(is_timely, reached)),
        claims_when_cut_off=sum(bool(claims(each.cut_off[label], label)) for each in reached),
        claims_when_not_reached=sum(false) if false else None,
    )
