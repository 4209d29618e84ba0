"""Choosing a label's threshold, and scoring it, on single frames."""

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from endoparse.arrays import Floats, Mask
from endoparse.models.evidence import MIN_SENSITIVITY, MIN_SPECIFICITY, FrameScores
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    OUTSIDE,
    UPPER_TRACT,
)
from endoparse_training.data.stills import LANDMARKS
from endoparse_training.targets import Columns, column


def scored_targets(label: str, truth: Columns) -> Floats:
    """1, 0, or NaN for pictures that the label is not scored on.

    Easy negatives would flatter specificity, so a label faces only in-body pictures, and a
    landmark only those of its own tract.
    """
    if label == OUTSIDE:
        return truth[OUTSIDE]
    is_fair = truth[OUTSIDE] != 1
    if label in LANDMARKS:
        is_fair = truth[UPPER_TRACT] == (label not in COLON_LANDMARKS)
    return np.where(is_fair, column(truth, label), np.float32("nan"))


def has_both_sides(targets: Floats) -> bool:
    return bool((targets == 1).any() and (targets == 0).any())


def choose_threshold(targets: Floats, probabilities: Floats) -> float:
    """The threshold that stays furthest from failing either half of the gate to `reported`."""
    if not has_both_sides(targets):
        return 0.5
    known = ~np.isnan(targets)
    false_rate, true_rate, cuts = roc_curve(
        targets[known], probabilities[known], drop_intermediate=False
    )
    strain = np.hypot((1 - true_rate) / (1 - MIN_SENSITIVITY), false_rate / (1 - MIN_SPECIFICITY))
    best = 1 + int(strain[1:-1].argmin()) if len(cuts) > 2 else 1
    # Midway, in log-odds, between the last example let in and the first kept out.
    neighbours = cuts[best : best + 2].astype(float).clip(1e-4, 1 - 1e-4)
    log_odds = np.log(neighbours / (1 - neighbours)).mean()
    return round(float(1 / (1 + np.exp(-log_odds))), 4)


def score(targets: Floats, probabilities: Floats, says_yes: Mask) -> FrameScores | None:
    if not has_both_sides(targets):
        return None
    positive, negative = targets == 1, targets == 0
    known = positive | negative
    return FrameScores(
        positives=int(positive.sum()),
        negatives=int(negative.sum()),
        auc=float(roc_auc_score(targets[known], probabilities[known])),
        sensitivity=float(says_yes[positive].mean()),
        specificity=float((~says_yes[negative]).mean()),
    )
