"""Fitting a `CecumHead` to reviewed exams. The settings were chosen on the learning curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endoparse.adaptation.reviews import REVIEWER_ERROR_SECONDS, Review
from endoparse.arrays import Floats, Mask
from endoparse.models.cecum_head import CecumHead, clear_share, sigmoid
from endoparse.models.evidence import MIN_TIMELY_SHARE, TIMELY_SECONDS
from endoparse.models.manifest import Manifest
from endoparse.timeline.spans import Span
from endoparse.video.pixels.view import View

_FOLDS = 5
# Neighbouring samples are nearly the same, so an exam gives at most this many of each class.
_MAX_SAMPLES = 600
_NEWTON_STEPS = 8
_MISTAKEN_SHARE = 0.1


@dataclass(frozen=True)
class HeadRecipe:
    weight_decay: float = 0.01
    # The share of the loss that samples of the cecum get.
    cecum_share: float = 0.07
    neutral_probability: float = 0.08
    # Each refit gives less weight to the samples that followed an arrival but look like elsewhere.
    refits: int = 2
    # The least evidence that is ever accepted, so that a glimpse cannot be claimed.
    min_needed_seconds: float = 3.0
    # How many times the strongest false evidence in training is needed, if the arrivals allow it.
    safety_factor: float = 2.0


class _Exam(NamedTuple):
    review: Review
    fold: int
    # The encoder's probabilities, by label.
    encoder: dict[str, Floats]
    cecum: Floats
    elsewhere: Floats


def fit_head(reviews: Sequence[Review], base: Manifest, recipe: HeadRecipe) -> CecumHead:
    """The needed evidence comes from cross-validation by patient."""
    folds = assign_folds({each.patient for each in reviews})
    exams = [_prepare(each, folds[each.patient], base) for each in reviews]
    false_seconds, true_seconds = [], []
    for fold in range(_FOLDS):
        head = _fit_frames([each for each in exams if each.fold != fold], recipe)
        for exam in (each for each in exams if each.fold == fold):
            false_seconds.append(_strongest_evidence(head, exam, exam.review.insertion))
            if (at_seconds := exam.review.arrival_seconds) is not None:
                timely = Span(at_seconds - REVIEWER_ERROR_SECONDS, at_seconds + TIMELY_SECONDS)
                true_seconds.append(_strongest_evidence(head, exam, timely))
    needed_seconds = _choose_needed_seconds(false_seconds, true_seconds, recipe)
    return _fit_frames(exams, recipe).model_copy(update={"needed_seconds": needed_seconds})


def assign_folds(patients: set[str]) -> dict[str, int]:
    return {patient: number % _FOLDS for number, patient in enumerate(sorted(patients))}


def _choose_needed_seconds(
    false_seconds: list[float], true_seconds: list[float], recipe: HeadRecipe
) -> float:
    """Above the false stretches, and towards the weak arrivals if there is room between them."""
    weak_true, usual_true = np.quantile(true_seconds, [1 - MIN_TIMELY_SHARE, 0.25])
    # A reviewer may have picked the second visit to the cecum. The first then looks like a false
    # stretch as strong as an arrival, and must not put every arrival out of reach.
    ranked = sorted(false_seconds, reverse=True)
    mistakes = sum(each >= usual_true for each in ranked[: int(_MISTAKEN_SHARE * len(ranked))])
    strongest_false = ranked[mistakes]
    between = min(np.sqrt(strongest_false * weak_true), recipe.safety_factor * strongest_false)
    return round(float(max(between, strongest_false, recipe.min_needed_seconds)), 2)


def _prepare(review: Review, fold: int, base: Manifest) -> _Exam:
    observations = review.encoded.observations
    encoder = dict(zip(base.encoder.labels, observations.probabilities.T, strict=True))
    is_clear = (observations.views == View.LIVE) & (clear_share(encoder) > 0.5)
    rows = (np.flatnonzero(is_clear & mask) for mask in (review.likely_cecum, review.elsewhere))
    cecum, elsewhere = (
        observations.features[each[:: 1 + len(each) // _MAX_SAMPLES]] for each in rows
    )
    return _Exam(review, fold, encoder, cecum, elsewhere)


def _fit_frames(exams: Sequence[_Exam], recipe: HeadRecipe) -> CecumHead:
    """Each exam weighs the same, however long it is."""
    groups = [each.cecum for each in exams] + [each.elsewhere for each in exams]
    sizes = [len(each) for each in groups]
    features = np.concatenate(groups)
    inputs = np.column_stack([features, np.ones(len(features), np.float32)])
    is_cecum = np.arange(len(inputs)) < sum(sizes[: len(exams)])
    weights = 1 / np.repeat(sizes, sizes)
    parameters = np.zeros(inputs.shape[1], np.float32)
    for _ in range(1 + recipe.refits):
        kept = weights * np.where(is_cecum, sigmoid(inputs @ parameters), 1)
        kept[is_cecum] *= recipe.cecum_share / (kept[is_cecum].sum() or 1)
        kept[~is_cecum] *= (1 - recipe.cecum_share) / (kept[~is_cecum].sum() or 1)
        parameters = _logistic_regression(inputs, is_cecum, kept, recipe.weight_decay)
    *slopes, bias = parameters.astype(float).round(6).tolist()
    return CecumHead(
        weights=slopes, bias=bias, neutral_probability=recipe.neutral_probability, needed_seconds=1
    )


def _logistic_regression(inputs: Floats, is_cecum: Mask, weights: Floats, decay: float) -> Floats:
    """Newton's method. The last input is the constant one, whose parameter hardly decays."""
    parameters, decays = np.zeros(inputs.shape[1], np.float32), np.full(inputs.shape[1], decay)
    weights, decays[-1] = weights.astype(np.float32), 1e-6
    for _ in range(_NEWTON_STEPS):
        predicted = sigmoid(inputs @ parameters)
        gradient = (weights * (predicted - is_cecum)) @ inputs + decays * parameters
        scaled = inputs * np.sqrt(weights * predicted * (1 - predicted))[:, None]
        parameters -= np.linalg.solve(scaled.T @ scaled + np.diag(decays), gradient)
    return parameters


def _strongest_evidence(head: CecumHead, exam: _Exam, span: Span) -> float:
    """The most evidence that any stretch within the span has."""
    encoded = exam.review.encoded
    rows = exam.review.during([span]) & (encoded.observations.views == View.LIVE)
    frame = head.frame_probabilities(encoded.features, exam.encoder)[rows]
    totals = np.cumsum([0, *head.evidence_seconds(frame, encoded.sample_rate_hz)])
    return float(np.max(totals - np.minimum.accumulate(totals)))
