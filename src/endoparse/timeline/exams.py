"""Finding the exams in a recording, the procedure of each, and the time outside the body.

A *stay* is one continuous period inside the body, from an entry to an exit. An exam has several
stays if the endoscope is taken out briefly and inserted again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.timeline.labels import (
    OUTSIDE,
    TOOL,
    UNINFORMATIVE,
    UPPER_TRACT,
    Procedure,
    get_label,
)
from endoparse.timeline.segments.finding import find_supported_ranges
from endoparse.timeline.timeline import FoundProcedure, NoViewKind, Reason
from endoparse.timeline.tracks import RowRange, Tracks, true_ranges
from endoparse.timeline.visibility import MIN_SURE_OUTSIDE_SECONDS, may_be_next_patient

# How many seconds of clear tissue make a stay, and how many make a stay count as an exam.
MIN_STAY_SECONDS = 2.0
_MIN_EXAM_SECONDS = 10.0
# In a short clip, this share of the clip's length is enough instead.
_MIN_CLIP_SHARE = 0.2
# The least and most seconds of clear views of the other tract that prove a change of tract.
_TRACT_CHANGE_SECONDS = (5.0, 20.0)
# Each exam's range includes up to this much time before its entry and after its exit.
_MARGIN_SECONDS = 10.0


@dataclass(frozen=True)
class FoundExams:
    found: tuple[FoundProcedure, ...]
    outside: Mask
    # Whether each stay starts less than `max_outside_seconds` after the previous one ends.
    stays_are_close: bool
    has_side_by_side: bool

    def problem_for(self, procedure: Procedure) -> Reason | None:
        if not self.found:
            return Reason.SIDE_BY_SIDE if self.has_side_by_side else Reason.NOT_ENDOSCOPY
        if len(self.found) > 1:
            return Reason.MULTIPLE_PROCEDURES
        return None if self.found[0].procedure is procedure else Reason.WRONG_PROCEDURE


def find_exams(
    tracks: Tracks, max_outside_seconds: float, *, same_exam: bool = False
) -> FoundExams:
    """If a person has stated `same_exam`, only a change of tract starts another exam."""
    outside = _seen_outside(tracks)
    tissue = (
        tracks.live
        & ~outside
        & (tracks.frame[OUTSIDE] < 0.5)
        & (tracks.temporal[UNINFORMATIVE] < 0.5)
    )

    def shows_tissue(stay: RowRange, seconds: float) -> bool:
        needed = min(tracks.samples_in(seconds), _MIN_CLIP_SHARE * tracks.recorded.sum())
        return bool(tissue[stay.rows].sum() >= max(needed, 1))

    def are_far_apart(between: RowRange) -> bool:
        return between.samples >= tracks.samples_in(max_outside_seconds)

    def may_be_two_patients(between: RowRange) -> bool:
        live = (
            RowRange(between.start + a, between.start + b)
            for a, b in true_ranges(tracks.live[between.rows])
        )
        seen = [tracks.to_span(each) for each in live]
        return may_be_next_patient(tracks.to_span(between), seen, tracks.unseen)

    # A hand over the lens, or the light switched off, is not a stay inside the body.
    stays = _stays(tracks, outside, lambda rows: shows_tissue(rows, MIN_STAY_SECONDS))
    groups = [
        group
        for group in _grouped(stays, are_far_apart)
        if any(shows_tissue(stay, _MIN_EXAM_SECONDS) for stay in group)
    ]
    stays = [stay for group in groups for stay in group]
    if same_exam:
        stays_by_patient = [stays] if stays else []
    elif tracks.assumes_same_exam:
        stays_by_patient = groups
    else:
        stays_by_patient = [
            each for group in groups for each in _grouped(group, may_be_two_patients)
        ]

    inside = np.zeros_like(outside)
    for stay in stays:
        inside[stay.rows] = True
    votes = np.where(tissue & inside, 2 * tracks.frame[UPPER_TRACT] - 1, 0).astype(np.float32)
    if TOOL in tracks.temporal:
        # A tool, and the wound that it makes, look alike in either tract.
        votes *= 1 - tracks.temporal[TOOL]
    exams = [
        exam for each in stays_by_patient for exam in _split_by_tract(each, votes, inside, tracks)
    ]
    return FoundExams(
        found=_with_margins(exams, tracks),
        outside=tracks.live & ~inside,
        stays_are_close=len(groups) == 1,
        has_side_by_side=any(e.kind is NoViewKind.SIDE_BY_SIDE for e in tracks.unseen.no_view),
    )


def _seen_outside(tracks: Tracks) -> Mask:
    """The samples that the model places outside the body, except brief ones beside a blank screen.

    The model can mistake frames that fade into a white-out or a card for the room.
    """
    outside = np.zeros_like(tracks.live)
    blank = tracks.mask(e.span for e in tracks.unseen.no_view if e.kind is not NoViewKind.FROZEN)
    sure_samples = tracks.samples_in(MIN_SURE_OUTSIDE_SECONDS)
    for row_range in find_supported_ranges(tracks, get_label(OUTSIDE), tracks.live):
        is_short = all(
            each.samples < sure_samples for each in true_ranges(tracks.live[row_range.rows])
        )
        outside[row_range.rows] = not (
            is_short and blank[max(0, row_range.start - 1) : row_range.stop + 1].any()
        )
    return outside


def _stays(
    tracks: Tracks, outside: Mask, shows_tissue: Callable[[RowRange], bool]
) -> list[RowRange]:
    """Find the stays. Each starts and ends with a live sample.

    Blur or a brief view beyond a long unseen span does not extend a stay, because the exit may lie
    within that span.
    """
    stays = []
    for start, stop in true_ranges(~outside):
        ranges = (
            RowRange(start + a, start + b) for a, b in true_ranges(~tracks.long_unseen[start:stop])
        )
        if clear := list(filter(shows_tissue, ranges)):
            live = clear[0].start + np.flatnonzero(tracks.live[clear[0].start : clear[-1].stop])
            stays.append(RowRange(int(live[0]), int(live[-1]) + 1))
    return stays


def _grouped(stays: list[RowRange], separates: Callable[[RowRange], bool]) -> list[list[RowRange]]:
    """Group the stays. A new group starts where `separates` is true of the rows between two."""
    groups: list[list[RowRange]] = []
    for stay in stays:
        if groups and not separates(RowRange(groups[-1][-1].stop, stay.start)):
            groups[-1].append(stay)
        else:
            groups.append([stay])
    return groups


def _split_by_tract(
    stays: list[RowRange], votes: Floats, inside: Mask, tracks: Tracks
) -> list[tuple[RowRange, Procedure]]:
    """Split one patient's stays where the tract changes, as when the patient has both exams."""
    covered = RowRange(stays[0].start, stays[-1].stop)
    least, most = map(tracks.samples_in, _TRACT_CHANGE_SECONDS)
    cost = np.clip(_MIN_CLIP_SHARE * np.abs(votes[covered.rows]).sum(), least, most)
    # Changing endoscopes requires an exit, so a change of tract costs less outside the body.
    is_upper = _best_path(votes[covered.rows], np.where(inside[covered.rows], cost, least))
    changes = (covered.start + 1 + np.flatnonzero(np.diff(is_upper))).tolist()
    exams = []
    for start, stop in pairwise([covered.start, *changes, covered.stop]):
        within = start + np.flatnonzero(inside[start:stop])
        procedure = Procedure.EGD if is_upper[start - covered.start] else Procedure.COLONOSCOPY
        exams.append((RowRange(int(within[0]), int(within[-1]) + 1), procedure))
    return exams


def _best_path(votes: Floats, change_costs: Floats) -> Mask:
    """Viterbi for two states. A row is True where the best path favours the positive votes."""
    leads, lead = [], 0.0
    for vote, cost in zip(votes.tolist(), change_costs.tolist(), strict=True):
        lead = min(max(lead, -cost), cost) + vote
        leads.append(lead)
    path = np.empty(len(votes), bool)
    state, cost = lead > 0, 0.0
    for row in reversed(range(len(votes))):
        if abs(leads[row]) > cost:
            state = leads[row] > 0
        path[row], cost = state, change_costs[row]
    return path


def _with_margins(
    exams: list[tuple[RowRange, Procedure]], tracks: Tracks
) -> tuple[FoundProcedure, ...]:
    margin = tracks.samples_in(_MARGIN_SECONDS)
    halfway = [(one.stop + other.start) // 2 for (one, _), (other, _) in pairwise(exams)]
    bounds = pairwise([0, *halfway, len(tracks.recorded)])
    found = []
    for (exam, procedure), (earliest, latest) in zip(exams, bounds, strict=False):
        span = tracks.to_span(
            RowRange(max(exam.start - margin, earliest), min(exam.stop + margin, latest))
        )
        found.append(FoundProcedure(procedure=procedure, **span._asdict()))
    return tuple(found)
