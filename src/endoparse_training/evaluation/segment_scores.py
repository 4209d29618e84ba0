"""Scores whole segments. Unlike scores of single frames, these penalise flicker."""

from collections.abc import Iterable, Sequence

import numpy as np

from endoparse.record import Record
from endoparse.timeline.tracks import RowRange, true_ranges
from endoparse_training.data.splits import number_patients
from endoparse_training.evaluation.intervals import Estimate, estimate, ratio, resamples
from endoparse_training.evaluation.predictions import VideoPrediction
from endoparse_training.targets import column

OVERLAPS_PERCENT = (10, 25, 50)


class SegmentScores(Record):
    # Keyed by the intersection over union, in percent, that a segment needs to count as found.
    f1: dict[int, Estimate]
    edit: Estimate


def score_segments(predictions: Sequence[VideoPrediction], labels: Iterable[str]) -> SegmentScores:
    """F1 pools the labels. The edit score reads a video's segments in order of their starts."""
    labels, patients = sorted(labels), number_patients([each.video for each in predictions])
    hits = np.zeros((len(predictions), len(OVERLAPS_PERCENT)))
    segments, edits = np.zeros(len(predictions)), np.zeros(len(predictions))
    for row, prediction in enumerate(predictions):
        true_starts, found_starts = [], []
        for label in labels:
            targets = column(prediction.truth, label)
            # Unlabelled samples are cut out, so they neither split a segment nor count against one.
            rows = np.flatnonzero(~np.isnan(targets))
            true, found = (
                true_ranges(targets[rows] == 1),
                true_ranges(prediction.found(label)[rows]),
            )
            hits[row] += [matches(true, found, percent / 100) for percent in OVERLAPS_PERCENT]
            segments[row] += len(true) + len(found)
            true_starts += [(rows[row_range.start], label) for row_range in true]
            found_starts += [(rows[row_range.start], label) for row_range in found]
        edits[row] = edit_score(
            *([label for _, label in sorted(s)] for s in (true_starts, found_starts))
        )
    weights = resamples(int(patients.max()) + 1)[:, patients]
    return SegmentScores(
        f1={
            percent: estimate(ratio(2 * weights @ each, weights @ segments, otherwise=1))
            for percent, each in zip(OVERLAPS_PERCENT, hits.T, strict=True)
        },
        edit=estimate(weights @ edits / weights.sum(axis=1)),
    )


def matches(true: Sequence[RowRange], found: Sequence[RowRange], min_overlap: float) -> int:
    """Count the true segments that are a found segment's best match, by at least `min_overlap`."""

    def overlap(one: RowRange, other: RowRange) -> float:
        common = min(one.stop, other.stop) - max(one.start, other.start)
        return common / (max(one.stop, other.stop) - min(one.start, other.start))

    best = [
        max(((overlap(each, row_range), each) for each in true), default=(0, row_range))
        for row_range in found
    ]
    return len({row_range for share, row_range in best if share >= min_overlap})


def edit_score(true: Sequence[str], found: Sequence[str]) -> float:
    """One minus the Levenshtein distance divided by the length of the longer sequence."""
    distances = list(range(len(found) + 1))
    for row, wanted in enumerate(true, 1):
        above, distances = distances, [row]
        for index, label in enumerate(found):
            changed = above[index] + (label != wanted)
            distances.append(min(changed, above[index + 1] + 1, distances[-1] + 1))
    return 1 - distances[-1] / max(len(true), len(found), 1)
