"""Telling how many exams a recording holds, of which tract, and when it is outside the body."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, UPPER_TRACT, Procedure
from endoparse.timeline.segments import supported_runs
from endoparse.timeline.timeline import FoundProcedure, Reason
from endoparse.timeline.tracks import Run, Tracks, runs_of

# Clear views of tissue that make a stay inside the body, and that make a stay an exam.
MIN_STAY_SECONDS = 2.0
_MIN_EXAM_SECONDS = 10.0
# A short clip needs only this share of its length.
_MIN_CLIP_SHARE = 0.2
# Clear views of the other tract that it takes to believe in a change of tract.
_TRACT_CHANGE_SECONDS = (5.0, 20.0)
_MARGIN_SECONDS = 10.0


@dataclass(frozen=True)
class Exams:
    found: tuple[FoundProcedure, ...]
    outside: Mask

    def problem_for(self, procedure: Procedure) -> Reason | None:
        if not self.found:
            return Reason.NOT_ENDOSCOPY
        if len(self.found) > 1:
            return Reason.MULTIPLE_PROCEDURES
        return None if self.found[0].procedure is procedure else Reason.WRONG_PROCEDURE


def find_exams(tracks: Tracks, max_outside_seconds: float) -> Exams:
    outside = np.zeros_like(tracks.recorded)
    for run in supported_runs(tracks, OUTSIDE, tracks.recorded):
        outside[run.rows] = True
    tissue = (
        tracks.recorded
        & ~outside
        & (tracks.frame[OUTSIDE] < 0.5)
        & (tracks.temporal[UNINFORMATIVE] < 0.5)
    )

    def shows_tissue(stay: Run, seconds: float) -> bool:
        needed = min(tracks.samples_in(seconds), _MIN_CLIP_SHARE * tracks.recorded.sum())
        return bool(tissue[stay.rows].sum() >= max(needed, 1))

    # A hand over the lens, or the light switched off, is not a stay inside the body.
    stays = [stay for stay in runs_of(~outside) if shows_tissue(stay, MIN_STAY_SECONDS)]
    visits = [
        visit
        for visit in _visits(stays, tracks, tracks.samples_in(max_outside_seconds))
        if any(shows_tissue(stay, _MIN_EXAM_SECONDS) for stay in visit)
    ]
    inside = np.zeros_like(outside)
    for stay in (stay for visit in visits for stay in visit):
        inside[stay.rows] = True
    outside = tracks.recorded & ~inside
    votes = np.where(tissue & inside, 2 * tracks.frame[UPPER_TRACT] - 1, 0).astype(np.float32)
    if TOOL in tracks.temporal:
        # A tool, and the wound that it makes, look alike in either tract.
        votes *= 1 - tracks.temporal[TOOL]
    exams = [exam for visit in visits for exam in _by_tract(visit, votes, inside, tracks)]
    return Exams(_with_margins(exams, tracks), outside)


def _visits(stays: list[Run], tracks: Tracks, max_apart: int) -> list[list[Run]]:
    """Group the stays that are close enough in time to be one patient's."""
    visits: list[list[Run]] = []
    for stay in stays:
        # A gap at the edge of a stay may as well have been spent outside.
        seen = stay.start + np.flatnonzero(tracks.recorded[stay.rows])
        recorded = Run(int(seen[0]), int(seen[-1]) + 1)
        if visits and recorded.start - visits[-1][-1].stop < max_apart:
            visits[-1].append(recorded)
        else:
            visits.append([recorded])
    return visits


def _by_tract(
    visit: list[Run], votes: Floats, inside: Mask, tracks: Tracks
) -> list[tuple[Run, Procedure]]:
    """Split a visit where the tract changes, as when one patient has both exams."""
    whole = Run(visit[0].start, visit[-1].stop)
    least, most = map(tracks.samples_in, _TRACT_CHANGE_SECONDS)
    cost = np.clip(_MIN_CLIP_SHARE * np.abs(votes[whole.rows]).sum(), least, most)
    # Changing endoscopes means coming out, so a change is far likelier there.
    is_upper = _best_path(votes[whole.rows], np.where(inside[whole.rows], cost, least))
    changes = (whole.start + 1 + np.flatnonzero(np.diff(is_upper))).tolist()
    exams = []
    for start, stop in pairwise([whole.start, *changes, whole.stop]):
        within = start + np.flatnonzero(inside[start:stop])
        procedure = Procedure.EGD if is_upper[start - whole.start] else Procedure.COLONOSCOPY
        exams.append((Run(int(within[0]), int(within[-1]) + 1), procedure))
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


def _with_margins(exams: list[tuple[Run, Procedure]], tracks: Tracks) -> tuple[FoundProcedure, ...]:
    margin = tracks.samples_in(_MARGIN_SECONDS)
    halfway = [(one.stop + other.start) // 2 for (one, _), (other, _) in pairwise(exams)]
    bounds = pairwise([0, *halfway, len(tracks.recorded)])
    found = []
    for (run, procedure), (earliest, latest) in zip(exams, bounds, strict=False):
        span = tracks.span_of(
            Run(max(run.start - margin, earliest), min(run.stop + margin, latest))
        )
        found.append(FoundProcedure(procedure=procedure, **span._asdict()))
    return tuple(found)
