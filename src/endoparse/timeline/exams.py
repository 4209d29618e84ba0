"""Telling how many exams a recording holds, of which tract, and when it is outside the body."""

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
from endoparse.timeline.segments import find_supported_ranges
from endoparse.timeline.timeline import FoundProcedure, NoViewKind, Reason
from endoparse.timeline.tracks import RowRange, Tracks, true_ranges
from endoparse.timeline.visibility import MIN_SURE_OUTSIDE_SECONDS, may_be_next_patient

# Clear views of tissue that make a stay inside the body, and that make a stay an exam.
MIN_STAY_SECONDS = 2.0
_MIN_EXAM_SECONDS = 10.0
# A short clip needs only this share of its length.
_MIN_CLIP_SHARE = 0.2
# Clear views of the other tract that it takes to believe in a change of tract.
_TRACT_CHANGE_SECONDS = (5.0, 20.0)
_MARGIN_SECONDS = 10.0


@dataclass(frozen=True)
class FoundExams:
    found: tuple[FoundProcedure, ...]
    outside: Mask
    # Whether all the stays inside the body are less than `max_outside_seconds` apart.
    are_close: bool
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
    """With `same_exam`, a person's word, only a change of tract starts another exam."""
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

    def are_far_apart(away: RowRange) -> bool:
        return away.samples >= tracks.samples_in(max_outside_seconds)

    def may_be_two_patients(away: RowRange) -> bool:
        live = (
            RowRange(away.start + a, away.start + b) for a, b in true_ranges(tracks.live[away.rows])
        )
        seen = [tracks.to_span(run) for run in live]
        return may_be_next_patient(tracks.to_span(away), seen, tracks.unseen)

    # A hand over the lens, or the light switched off, is not a stay inside the body.
    stays = _stays(tracks, outside, lambda run: shows_tissue(run, MIN_STAY_SECONDS))
    visits = [
        visit
        for visit in _grouped(stays, are_far_apart)
        if any(shows_tissue(stay, _MIN_EXAM_SECONDS) for stay in visit)
    ]
    stays = [stay for visit in visits for stay in visit]
    if same_exam:
        patients = [stays] if stays else []
    elif tracks.assumes_same_exam:
        patients = visits
    else:
        patients = [each for visit in visits for each in _grouped(visit, may_be_two_patients)]

    inside = np.zeros_like(outside)
    for stay in stays:
        inside[stay.rows] = True
    votes = np.where(tissue & inside, 2 * tracks.frame[UPPER_TRACT] - 1, 0).astype(np.float32)
    if TOOL in tracks.temporal:
        # A tool, and the wound that it makes, look alike in either tract.
        votes *= 1 - tracks.temporal[TOOL]
    exams = [exam for each in patients for exam in _by_tract(each, votes, inside, tracks)]
    return FoundExams(
        found=_with_margins(exams, tracks),
        outside=tracks.live & ~inside,
        are_close=len(visits) == 1,
        has_side_by_side=any(e.kind is NoViewKind.SIDE_BY_SIDE for e in tracks.unseen.no_view),
    )


def _seen_outside(tracks: Tracks) -> Mask:
    """The model may take the frames that fade into a white-out or a card for the room."""
    outside = np.zeros_like(tracks.live)
    blank = tracks.mask(e.span for e in tracks.unseen.no_view if e.kind is not NoViewKind.FROZEN)
    sure_samples = tracks.samples_in(MIN_SURE_OUTSIDE_SECONDS)
    for run in find_supported_ranges(tracks, get_label(OUTSIDE), tracks.live):
        is_short = all(piece.samples < sure_samples for piece in true_ranges(tracks.live[run.rows]))
        outside[run.rows] = not (is_short and blank[max(0, run.start - 1) : run.stop + 1].any())
    return outside


def _stays(
    tracks: Tracks, outside: Mask, shows_tissue: Callable[[RowRange], bool]
) -> list[RowRange]:
    """Each runs from a live sample to a live sample.

    A blur or a glimpse beyond a long unseen stretch does not extend a stay, since the exit may lie
    within that stretch.
    """
    stays = []
    for start, stop in true_ranges(~outside):
        pieces = (
            RowRange(start + a, start + b) for a, b in true_ranges(~tracks.long_unseen[start:stop])
        )
        if clear := list(filter(shows_tissue, pieces)):
            live = clear[0].start + np.flatnonzero(tracks.live[clear[0].start : clear[-1].stop])
            stays.append(RowRange(int(live[0]), int(live[-1]) + 1))
    return stays


def _grouped(stays: list[RowRange], separates: Callable[[RowRange], bool]) -> list[list[RowRange]]:
    """A new group starts wherever `separates` says so of the time between two stays."""
    groups: list[list[RowRange]] = []
    for stay in stays:
        if groups and not separates(RowRange(groups[-1][-1].stop, stay.start)):
            groups[-1].append(stay)
        else:
            groups.append([stay])
    return groups


def _by_tract(
    visit: list[RowRange], votes: Floats, inside: Mask, tracks: Tracks
) -> list[tuple[RowRange, Procedure]]:
    """Split a visit where the tract changes, as when one patient has both exams."""
    whole = RowRange(visit[0].start, visit[-1].stop)
    least, most = map(tracks.samples_in, _TRACT_CHANGE_SECONDS)
    cost = np.clip(_MIN_CLIP_SHARE * np.abs(votes[whole.rows]).sum(), least, most)
    # Changing endoscopes means coming out, so a change is far likelier there.
    is_upper = _best_path(votes[whole.rows], np.where(inside[whole.rows], cost, least))
    changes = (whole.start + 1 + np.flatnonzero(np.diff(is_upper))).tolist()
    exams = []
    for start, stop in pairwise([whole.start, *changes, whole.stop]):
        within = start + np.flatnonzero(inside[start:stop])
        procedure = Procedure.EGD if is_upper[start - whole.start] else Procedure.COLONOSCOPY
        exams.append((RowRange(int(within[0]), int(within[-1]) + 1), procedure))
    return exams


def _best_path(votes: Floats, change_costs: Floats) -> Mask:
    """Viterbi for two states: True where the votes, less the cost of changing, favour positive."""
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
    for (run, procedure), (earliest, latest) in zip(exams, bounds, strict=False):
        span = tracks.to_span(
            RowRange(max(run.start - margin, earliest), min(run.stop + margin, latest))
        )
        found.append(FoundProcedure(procedure=procedure, **span._asdict()))
    return tuple(found)
