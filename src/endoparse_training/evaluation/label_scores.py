"""Scores single pictures as both papers do: balanced accuracy, mAP, CP, CR, CF1, OP, OR, OF1."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from endoparse.record import Record
from endoparse_training.bundles.thresholds import has_both_classes
from endoparse_training.evaluation.intervals import Doubles, Estimate, estimate, ratio, resamples
from endoparse_training.evaluation.predictions import PicturePredictions

# Average precision is exact up to this many positives. With more, neighbours share a threshold.
_MAX_STEPS = 4000
_CURVE_POINTS = 60


class LabelScores(Record):
    positives: int
    negatives: int
    balanced_accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    average_precision: Estimate
    # Recall and precision, as the threshold falls.
    curve: tuple[tuple[float, float], ...]


class PictureScores(Record):
    patients: int
    # Over the labels: balanced_accuracy, mAP, CP, CR, CF1, OP, OR and OF1.
    overall: dict[str, Estimate]
    labels: dict[str, LabelScores]


class _Counts(NamedTuple):
    """Each field has one value for each bootstrap resample."""

    positives: Doubles
    negatives: Doubles
    true_positives: Doubles
    false_positives: Doubles
    average_precision: Doubles

    @property
    def sensitivity(self) -> Doubles:
        return ratio(self.true_positives, self.positives)

    @property
    def specificity(self) -> Doubles:
        return 1 - ratio(self.false_positives, self.negatives)

    @property
    def precision(self) -> Doubles:
        return ratio(self.true_positives, self.true_positives + self.false_positives, otherwise=0)

    @property
    def balanced_accuracy(self) -> Doubles:
        return (self.sensitivity + self.specificity) / 2


def score_pictures(predictions: PicturePredictions, labels: Iterable[str]) -> PictureScores | None:
    """Scores each of these labels that has both positives and negatives. None if none has."""
    weights = resamples(int(predictions.patients.max()) + 1)
    label_counts, scores = [], {}
    for label in labels:
        if has_both_classes(predictions.targets(label)):
            label_count, curve = _count_label(predictions, label, weights)
            label_counts.append(label_count)
            scores[label] = LabelScores(
                positives=int(label_count.positives[0]),
                negatives=int(label_count.negatives[0]),
                balanced_accuracy=estimate(label_count.balanced_accuracy),
                sensitivity=estimate(label_count.sensitivity),
                specificity=estimate(label_count.specificity),
                precision=estimate(label_count.precision),
                average_precision=estimate(label_count.average_precision),
                curve=curve,
            )
    if not label_counts:
        return None
    overall = {name: estimate(values) for name, values in _overall(label_counts).items()}
    return PictureScores(patients=weights.shape[1], overall=overall, labels=scores)


def _overall(label_counts: list[_Counts]) -> dict[str, Doubles]:
    # A resample's mean skips any label that has no positive or no negative in that resample.
    counted = ~np.isnan([each.balanced_accuracy for each in label_counts])

    def mean(values: list[Doubles]) -> Doubles:
        return ratio(np.where(counted, values, 0).sum(axis=0), counted.sum(axis=0))

    def f1(precision: Doubles, recall: Doubles) -> Doubles:
        return 2 * precision * recall / np.maximum(precision + recall, 1e-12)

    precision = mean([each.precision for each in label_counts])
    recall = mean([each.sensitivity for each in label_counts])
    pooled = _Counts(*np.sum(label_counts, axis=0))
    return {
        "balanced_accuracy": mean([each.balanced_accuracy for each in label_counts]),
        "mAP": mean([each.average_precision for each in label_counts]),
        "CP": precision,
        "CR": recall,
        "CF1": f1(precision, recall),
        "OP": pooled.precision,
        "OR": pooled.sensitivity,
        "OF1": f1(pooled.precision, pooled.sensitivity),
    }


def _count_label(
    predictions: PicturePredictions, label: str, weights: Doubles
) -> tuple[_Counts, tuple[tuple[float, float], ...]]:
    targets, predicted = predictions.targets(label), predictions.predicted[label]
    positive, negative, probabilities = targets == 1, targets == 0, predictions.probabilities[label]
    patients = weights.shape[1]

    ranked = np.sort(probabilities[positive])
    thresholds = np.unique(ranked[:: -(-len(ranked) // _MAX_STEPS)])
    # For each picture, the index of the first threshold that accepts it, counting from the highest.
    steps = len(thresholds) - thresholds.searchsorted(probabilities, "right")

    def count_above_thresholds(rows: np.ndarray) -> Doubles:
        places = (predictions.patients[rows], steps[rows])
        counts = coo_array((np.ones(rows.sum()), places), (patients, len(thresholds) + 1)).tocsr()
        return np.asarray(weights @ counts).cumsum(axis=1)

    def total(rows: np.ndarray) -> Doubles:
        return weights @ np.bincount(predictions.patients[rows], minlength=patients)

    true, false = count_above_thresholds(positive), count_above_thresholds(negative)
    precisions = ratio(true, true + false, otherwise=0)
    area = (np.diff(true, prepend=0) * precisions).sum(axis=1)
    shown = np.unique(np.linspace(0, len(thresholds) - 1, _CURVE_POINTS).astype(int))
    points = np.stack([true[0, shown] / true[0, -1], precisions[0, shown]], axis=1).round(4)
    label_count = _Counts(
        positives=true[:, -1],
        negatives=false[:, -1],
        true_positives=total(positive & predicted),
        false_positives=total(negative & predicted),
        average_precision=ratio(area, true[:, -1]),
    )
    return label_count, tuple(map(tuple, points.tolist()))
