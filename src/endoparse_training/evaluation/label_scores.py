"""Both papers' scores of single pictures: balanced accuracy, and mAP, CP, CR, CF1, OP, OR, OF1."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from endoparse.record import Record
from endoparse_training.bundles.thresholds import has_both_sides
from endoparse_training.evaluation.intervals import Doubles, Estimate, estimate, ratio, resamples
from endoparse_training.evaluation.outcomes import Answers

# Average precision is exact up to this many positives. Beyond, neighbouring ones share a step.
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


class _Tally(NamedTuple):
    """One figure a resample."""

    positives: Doubles
    negatives: Doubles
    hits: Doubles
    false_alarms: Doubles
    average_precision: Doubles

    @property
    def sensitivity(self) -> Doubles:
        return ratio(self.hits, self.positives)

    @property
    def specificity(self) -> Doubles:
        return 1 - ratio(self.false_alarms, self.negatives)

    @property
    def precision(self) -> Doubles:
        return ratio(self.hits, self.hits + self.false_alarms, otherwise=0)

    @property
    def balanced_accuracy(self) -> Doubles:
        return (self.sensitivity + self.specificity) / 2


def score_pictures(answers: Answers, labels: Iterable[str]) -> PictureScores | None:
    """Scores each of these labels that has both positives and negatives. None if none has."""
    weights = resamples(int(answers.patients.max()) + 1)
    tallies, scores = [], {}
    for label in labels:
        if has_both_sides(answers.targets(label)):
            tally, curve = _tally(answers, label, weights)
            tallies.append(tally)
            scores[label] = LabelScores(
                positives=int(tally.positives[0]),
                negatives=int(tally.negatives[0]),
                balanced_accuracy=estimate(tally.balanced_accuracy),
                sensitivity=estimate(tally.sensitivity),
                specificity=estimate(tally.specificity),
                precision=estimate(tally.precision),
                average_precision=estimate(tally.average_precision),
                curve=curve,
            )
    if not tallies:
        return None
    overall = {name: estimate(values) for name, values in _overall(tallies).items()}
    return PictureScores(patients=weights.shape[1], overall=overall, labels=scores)


def _overall(tallies: list[_Tally]) -> dict[str, Doubles]:
    # A label drops out of a resample that has no positive or no negative of it.
    counted = ~np.isnan([each.balanced_accuracy for each in tallies])

    def mean(values: list[Doubles]) -> Doubles:
        return ratio(np.where(counted, values, 0).sum(axis=0), counted.sum(axis=0))

    def f1(precision: Doubles, recall: Doubles) -> Doubles:
        return 2 * precision * recall / np.maximum(precision + recall, 1e-12)

    precision = mean([each.precision for each in tallies])
    recall = mean([each.sensitivity for each in tallies])
    pooled = _Tally(*np.sum(tallies, axis=0))
    return {
        "balanced_accuracy": mean([each.balanced_accuracy for each in tallies]),
        "mAP": mean([each.average_precision for each in tallies]),
        "CP": precision,
        "CR": recall,
        "CF1": f1(precision, recall),
        "OP": pooled.precision,
        "OR": pooled.sensitivity,
        "OF1": f1(pooled.precision, pooled.sensitivity),
    }


def _tally(
    answers: Answers, label: str, weights: Doubles
) -> tuple[_Tally, tuple[tuple[float, float], ...]]:
    targets, says_yes = answers.targets(label), answers.says_yes[label]
    positive, negative, probabilities = targets == 1, targets == 0, answers.probabilities[label]
    patients = weights.shape[1]

    ranked = np.sort(probabilities[positive])
    cuts = np.unique(ranked[:: -(-len(ranked) // _MAX_STEPS)])
    # The first step, from the highest cut down, at which each picture is let in.
    steps = len(cuts) - cuts.searchsorted(probabilities, "right")

    def let_in(rows: np.ndarray) -> Doubles:
        places = (answers.patients[rows], steps[rows])
        counts = coo_array((np.ones(rows.sum()), places), (patients, len(cuts) + 1)).tocsr()
        return np.asarray(weights @ counts).cumsum(axis=1)

    def total(rows: np.ndarray) -> Doubles:
        return weights @ np.bincount(answers.patients[rows], minlength=patients)

    true, false = let_in(positive), let_in(negative)
    precisions = ratio(true, true + false, otherwise=0)
    area = (np.diff(true, prepend=0) * precisions).sum(axis=1)
    shown = np.unique(np.linspace(0, len(cuts) - 1, _CURVE_POINTS).astype(int))
    points = np.stack([true[0, shown] / true[0, -1], precisions[0, shown]], axis=1).round(4)
    tally = _Tally(
        positives=true[:, -1],
        negatives=false[:, -1],
        hits=total(positive & says_yes),
        false_alarms=total(negative & says_yes),
        average_precision=ratio(area, true[:, -1]),
    )
    return tally, tuple(map(tuple, points.tolist()))
