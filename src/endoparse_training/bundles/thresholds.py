"""Chooses a label's threshold, and scores the label, on single frames."""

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
    """For each picture: 1, 0, or NaN if the label is not scored on that picture.

    Easy negatives would inflate specificity. A label is therefore scored only on in-body pictures,
    and a landmark only on pictures of its own tract.
    """
    if label == OUTSIDE:
        return truth[OUTSIDE]
    is_fair = truth[OUTSIDE] != 1
    if label in LANDMARKS:
        is_fair = truth[UPPER_TRACT] == (label not in COLON_LANDMARKS)
    return np.where(is_fair, column(truth, label), np.float32("nan"))


def has_both_classes(targets: Floats) -> bool:
    return bool((targets == 1).any() and (targets == 0).any())


def choose_threshold(targets: Floats, probabilities: Floats) -> float:
    """The point of the ROC curve that is nearest to perfect.

    Each axis is measured in units of the error that a `reported` label is allowed.
    """
    if not has_both_classes(targets):
        return 0.5
    known = ~np.isnan(targets)
    false_rate, true_rate, thresholds = roc_curve(
        targets[known], probabilities[known], drop_intermediate=False
    )
    distance = np.hypot((1 - true_rate) / (1 - MIN_SENSITIVITY), false_rate / (1 - MIN_SPECIFICITY))
    best = 1 + int(distance[1:-1].argmin()) if len(thresholds) > 2 else 1
    # Go midway, in log-odds, between the last accepted example and the first rejected one.
    neighbours = thresholds[best : best + 2].astype(float).clip(1e-4, 1 - 1e-4)
    log_odds = np.log(neighbours / (1 - neighbours)).mean()
    return round(float(1 / (1 + np.exp(-log_odds))), 4)


def score(targets: Floats, probabilities: Floats, predicted: Mask) -> FrameScores | None:
    if not has_both_classes(targets):
        return None
    positive, negative = targets == 1, targets == 0
    known = positive | negative
    return FrameScores(
        positives=int(positive.sum()),
        negatives=int(negative.sum()),
        auc=float(roc_auc_score(targets[known], probabilities[known])),
        sensitivity=float(predicted[positive].mean()),
        specificity=float((~predicted[negative]).mean()),
    )
