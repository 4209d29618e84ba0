"""Choosing a label's threshold, and scoring it, on single frames."""

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from endoparse.arrays import Floats
from endoparse.models.evidence import MIN_SENSITIVITY, MIN_SPECIFICITY, FrameScores
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    COMMON_LABELS,
    OUTSIDE,
    UPPER_TRACT,
)
from endoparse_training.targets import Truth


def scored_targets(label: str, truths: list[Truth]) -> Floats:
    """1, 0, or NaN for pictures that the label is not scored on.

    Easy negatives would flatter specificity, so a label faces only in-body pictures, and a
    landmark only those of its own tract.
    """

    def is_fair(truth: Truth) -> bool:
        if label == OUTSIDE:
            return True
        if label in (*COMMON_LABELS, UPPER_TRACT):
            return not truth[OUTSIDE]
        return truth.get(UPPER_TRACT) is (label not in COLON_LANDMARKS)

    targets = [truth.get(label, np.nan) if is_fair(truth) else np.nan for truth in truths]
    return np.array(targets, np.float32)


def choose_threshold(targets: Floats, probabilities: Floats) -> float:
    """The threshold that stays furthest from failing either half of the gate to `reported`."""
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


def score(targets: Floats, probabilities: Floats, threshold: float) -> FrameScores | None:
    """None unless there are both positives and negatives."""
    positive, negative = targets == 1, targets == 0
    if not positive.any() or not negative.any():
        return None
    known = positive | negative
    return FrameScores(
        positives=int(positive.sum()),
        negatives=int(negative.sum()),
        auc=float(roc_auc_score(targets[known], probabilities[known])),
        sensitivity=float((probabilities[positive] > threshold).mean()),
        specificity=float((probabilities[negative] <= threshold).mean()),
    )
