"""All the scores of a bundle on one data set. `Evaluation` is the format of the JSON file."""

from collections.abc import Collection
from typing import Literal

from endoparse.models.bundle import Bundle
from endoparse.record import Record
from endoparse.timeline.labels import CECUM, UNINFORMATIVE, UPPER_TRACT, Kind, Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Reason
from endoparse.timeline.tracks import true_ranges
from endoparse_training.bundles.thresholds import has_both_classes
from endoparse_training.evaluation.event_scores import (
    FalseCecumClaims,
    TimeScores,
    false_cecum_claims,
    score_times,
)
from endoparse_training.evaluation.evidence import Results
from endoparse_training.evaluation.label_scores import PictureScores, score_pictures
from endoparse_training.evaluation.predictions import PicturePredictions, VideoPrediction
from endoparse_training.evaluation.segment_scores import SegmentScores, score_segments


class VideoResult(Record):
    name: str
    duration_seconds: float
    # A report with a problem has no landmarks, so everything in the video counts as missed.
    problem: Reason | None
    annotated: dict[str, list[Span]]
    found: dict[str, list[Span]]


class Evaluation(Record):
    format_version: Literal[1] = 1
    model: str
    digest: str
    procedure: Procedure
    # "validation" or "test" when `train` scored a split. Otherwise "data-" and the data's checksum.
    scored_on: str
    kinds: dict[str, Kind]
    # The number of stills and videos that were skipped for showing training or validation patients.
    files_left_out: int
    # False if the bundle has no record of its training files, so that none could be skipped.
    training_files_known: bool
    # Labels that the data shows and that have no score, each with the reason.
    unscored_labels: dict[str, str]
    # `stills` and `single_frames` score the encoder alone, at the bundle's thresholds.
    stills: PictureScores | None
    single_frames: PictureScores | None
    # Scores each sample of video by whether the report has a segment there.
    reports: PictureScores | None
    segments: SegmentScores | None
    times: dict[str, TimeScores]
    false_cecum_claims: FalseCecumClaims | None
    videos: tuple[VideoResult, ...]


def build_evaluation(
    bundle: Bundle,
    procedure: Procedure,
    results: Results,
    scored_on: str,
    files_left_out: int = 0,
    *,
    files_known: bool = True,
) -> Evaluation:
    kinds, videos = bundle.manifest.kinds(procedure), results.videos
    annotated = {label for each in videos for label in each.video.count_examples()} & kinds.keys()
    # Blur changes from frame to frame, so counting its segments would mean nothing.
    segmented = annotated - {UNINFORMATIVE}

    def scores(predictions: PicturePredictions | None) -> PictureScores | None:
        return score_pictures(predictions, kinds) if predictions else None

    return Evaluation(
        model=bundle.manifest.name,
        digest=bundle.digest,
        procedure=procedure,
        scored_on=scored_on,
        kinds=kinds,
        files_left_out=files_left_out,
        training_files_known=files_known,
        unscored_labels=_unscored_labels(results, kinds),
        stills=scores(results.stills),
        single_frames=scores(results.frames),
        reports=scores(results.reports),
        segments=score_segments(videos, segmented) if segmented else None,
        times=score_times(videos) if videos else {},
        false_cecum_claims=false_cecum_claims(videos) if CECUM in annotated else None,
        videos=tuple(_video_result(each, [k for k in kinds if k in annotated]) for each in videos),
    )


def _unscored_labels(results: Results, known: Collection[str]) -> dict[str, str]:
    predictions = list(filter(None, (results.stills, results.frames)))
    shown = {
        label for each in predictions for label, holds in each.truth.items() if (holds == 1).any()
    }
    reasons = {}
    for label in sorted(shown - {UPPER_TRACT}):
        if label not in known:
            reasons[label] = "the bundle has no such label for this procedure"
        elif not any(has_both_classes(each.targets(label)) for each in predictions):
            reasons[label] = "there is no picture without it to compare with"
    return reasons


def _video_result(prediction: VideoPrediction, labels: list[str]) -> VideoResult:
    labels, to_span = (
        [label for label in labels if label in prediction.truth],
        prediction.tracks.to_span,
    )
    return VideoResult(
        name=prediction.video.name,
        duration_seconds=prediction.report.duration_seconds,
        problem=prediction.report.problem,
        annotated={k: list(map(to_span, true_ranges(prediction.truth[k] == 1))) for k in labels},
        found={k: list(map(to_span, true_ranges(prediction.found(k)))) for k in labels},
    )
