"""Scores of whole segments, which punish the flicker that scores of single frames overlook."""

from collections.abc import Iterable, Sequence

import numpy as np

from endoparse.record import Record
from endoparse.timeline.tracks import RowRange, true_ranges
from endoparse_training.data.splits import patients_of
from endoparse_training.evaluation.intervals import Estimate, estimate, ratio, resamples
from endoparse_training.evaluation.outcomes import Outcome
from endoparse_training.targets import column

OVERLAPS_PERCENT = (10, 25, 50)


class SegmentScores(Record):
    # By the least overlap, as a percentage of the union, at which a segment counts as found.
    f1: dict[int, Estimate]
    edit: Estimate


def score_segments(outcomes: Sequence[Outcome], labels: Iterable[str]) -> SegmentScores:
    """F1 pools the labels. The edit score reads a video's segments in order of their starts."""
    labels, patients = sorted(labels), patients_of([each.video for each in outcomes])
    hits = np.zeros((len(outcomes), len(OVERLAPS_PERCENT)))
    segments, edits = np.zeros(len(outcomes)), np.zeros(len(outcomes))
    for row, outcome in enumerate(outcomes):
        true_starts, found_starts = [], []
        for label in labels:
            targets = column(outcome.truth, label)
            # Unlabelled samples are cut out, so they neither split a segment nor count against one.
            rows = np.flatnonzero(~np.isnan(targets))
            true, found = true_ranges(targets[rows] == 1), true_ranges(outcome.found(label)[rows])
            hits[row] += [matches(true, found, percent / 100) for percent in OVERLAPS_PERCENT]
            segments[row] += len(true) + len(found)
            true_starts += [(rows[run.start], label) for run in true]
            found_starts += [(rows[run.start], label) for run in found]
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
    """How many true segments are the best overlap of a found one, and by enough."""

    def overlap(one: RowRange, other: RowRange) -> float:
        common = min(one.stop, other.stop) - max(one.start, other.start)
        return common / (max(one.stop, other.stop) - min(one.start, other.start))

    best = [max(((overlap(each, run), each) for each in true), default=(0, run)) for run in found]
    return len({run for share, run in best if share >= min_overlap})


def edit_score(true: Sequence[str], found: Sequence[str]) -> float:
    """One, less the Levenshtein distance as a share of the longer sequence."""
    distances = list(range(len(found) + 1))
    for row, wanted in enumerate(true, 1):
        above, distances = distances, [row]
        for index, label in enumerate(found):
            changed = above[index] + (label != wanted)
            distances.append(min(changed, above[index + 1] + 1, distances[-1] + 1))
    return 1 - distances[-1] / max(len(true), len(found), 1)
