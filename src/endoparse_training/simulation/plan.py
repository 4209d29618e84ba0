"""Plans a simulated procedure: which still is on screen at each time, and the true labels."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from endoparse.timeline.labels import (
    BUILT_IN,
    CECUM,
    ILEUM,
    OUTSIDE,
    PLACES,
    RECTAL_RETROFLEXION,
    REGIONS,
    TOOL,
    UNINFORMATIVE,
    Procedure,
)
from endoparse.timeline.tracks import true_ranges
from endoparse_training.data.names import PLAIN_COLON
from endoparse_training.data.stills import LANDMARKS, Still
from endoparse_training.recipes import SAMPLE_RATE_HZ
from endoparse_training.simulation.timings import ColonTimings, Visit, draw_egd
from endoparse_training.targets import Truth

CLEAR = "clear"
# A still of the key says nothing about the neighbouring label. The plan marks the neighbour false,
# or a temporal network could claim it for the whole visit without any penalty.
_EXCLUDED_NEIGHBOUR = {"antrum": "pylorus", "stomach_retroflexion": "stomach_body"}


class ShownStill(NamedTuple):
    """One still, shown for a number of consecutive samples."""

    still: Still
    # CLEAR, or a key of `pictures.degrade.DEGRADATIONS`.
    condition: str
    samples: int
    place: str
    truth: Truth


@dataclass(frozen=True)
class Plan:
    procedure: Procedure
    shown_stills: list[ShownStill]

    def spans(self, place: str) -> list[tuple[float, float]]:
        """Start and end, in seconds, of each visit to this place."""
        there = np.repeat(
            [s.place == place for s in self.shown_stills], [s.samples for s in self.shown_stills]
        )
        return [
            (start / SAMPLE_RATE_HZ, stop / SAMPLE_RATE_HZ) for start, stop in true_ranges(there)
        ]


class Planner:
    """Plans procedures from one pool of stills.

    `speedup` divides the time between events. `max_still_seconds` limits how long one still, and
    thus one encoder error, stays on screen. Any of `labels` that is not on the usual route is
    visited at a random point. Custom `episodes` can occur several times, as a tool does.
    """

    def __init__(
        self,
        stills: list[Still],
        timings: ColonTimings,
        speedup: float = 1.0,
        max_still_seconds: float = 2.4,
        labels: Collection[str] = (),
        episodes: tuple[str, ...] = (),
    ) -> None:
        self._stills: dict[str, list[Still]] = defaultdict(list)
        for still in stills:
            self._stills[still.label].append(still)
        self._timings = timings
        self._speedup = speedup
        self._max_still_seconds = max_still_seconds
        self._episodes = [label for label in (TOOL, *episodes) if self._stills[label]]
        self._extra_places = [
            label
            for label in labels
            if self._stills[label]
            and label not in episodes
            and (label in (ILEUM, "cardia_i") or label not in BUILT_IN)
        ]

    def plan(self, procedure: Procedure, rng: Generator, *, thorough: bool = False) -> Plan:
        """A `thorough` exam has every type of event. Other exams have each by chance."""
        is_colon = procedure is Procedure.COLONOSCOPY
        route = self._timings.draw(rng) if is_colon else draw_egd(rng)
        visits = [
            Visit(label, max(3.0, seconds / self._speedup / len(labels)))
            for place, seconds in route
            if (labels := self._labels_at(place, rng))
            for label in labels
        ]
        # If the stills cover few places, the random route may miss them all.
        if not visits:
            return self.plan(procedure, rng, thorough=thorough)
        if is_colon and not thorough and rng.random() < 0.25:
            visits = [visit for visit in visits if visit.place != CECUM]
        if is_colon and self._stills[RECTAL_RETROFLEXION] and (thorough or rng.random() < 0.7):
            visits += [
                Visit(RECTAL_RETROFLEXION, rng.uniform(4, 25)),
                Visit(PLAIN_COLON, rng.uniform(3, 20)),
            ]
        for label in self._extra_places:
            if thorough or rng.random() < 0.6:
                self._interrupt(visits, [Visit(label, rng.uniform(4, 40))], rng)
        for label in self._episodes:
            for _ in range(max(thorough, rng.poisson(2 if is_colon else 1))):
                self._interrupt(visits, _draw_episode(label, rng), rng)
        if rng.random() < 0.3:
            self._interrupt(visits, [Visit(OUTSIDE, rng.uniform(2, 40))], rng)
        visits = [Visit(OUTSIDE, rng.uniform(3, 30)), *visits, Visit(OUTSIDE, rng.uniform(3, 30))]
        return Plan(
            procedure, [shown for visit in visits for shown in self._show_stills(visit, rng)]
        )

    def can_plan(self, procedure: Procedure) -> bool:
        on_route = [label for label in PLACES if label != "cardia_i"]
        places = [PLAIN_COLON] if procedure is Procedure.COLONOSCOPY else on_route
        return any(self._stills[place] for place in places)

    def _interrupt(self, visits: list[Visit], event: list[Visit], rng: Generator) -> None:
        """Insert the event into one of the longer visits, at least 20 s from any other event."""
        can_interrupt = [
            visit.place not in (*self._episodes, OUTSIDE, CECUM, RECTAL_RETROFLEXION)
            for visit in visits
        ]
        weights = np.array([visit.seconds for visit in visits]) ** 2 * can_interrupt
        index = rng.choice(len(visits), p=weights / weights.sum())
        place, seconds = visits[index]
        share = rng.random()
        visits[index : index + 1] = [
            Visit(place, max(20.0, seconds * share)),
            *(Visit(visit.place or place, visit.seconds) for visit in event),
            Visit(place, max(20.0, seconds * (1 - share))),
        ]

    def _labels_at(self, place: str, rng: Generator) -> list[str]:
        """The place and, for a region, its sites, shuffled. Labels with no stills are left out."""
        labels = [label for label in (place, *REGIONS.get(place, ())) if self._stills[label]]
        return rng.permutation(labels).tolist() if len(labels) > 1 else labels

    def _show_stills(self, visit: Visit, rng: Generator) -> Iterator[ShownStill]:
        total = left = round(visit.seconds * SAMPLE_RATE_HZ)
        while left:
            seconds = rng.uniform(0.6, self._max_still_seconds)
            condition = _condition(visit.place, rng)
            if condition != CLEAR:
                seconds *= rng.choice([0.5, 1, 1, 1, 5]) if visit.place == PLAIN_COLON else 0.5
            samples = min(left, max(1, round(seconds * SAMPLE_RATE_HZ)))
            # Keep the first and last second of an event clear, or its true times could not be seen.
            at_edge = min(total - left, left - samples) < SAMPLE_RATE_HZ
            if at_edge and visit.place != PLAIN_COLON:
                condition = CLEAR
            # In a real cecum, the landmarks are out of view for much of the time.
            shows_plain_colon = visit.place == CECUM and not at_edge and rng.random() < 0.3
            pool = self._stills[PLAIN_COLON if shows_plain_colon else visit.place]
            still = pool[rng.integers(len(pool))]
            yield ShownStill(
                still, condition, samples, visit.place, _truth(still, visit.place, condition)
            )
            left -= samples


def _condition(place: str, rng: Generator) -> str:
    chance = rng.random()
    if chance < 0.1:
        return "blur"
    if chance < 0.17 and place != OUTSIDE:
        return "red_out"
    return "dark" if chance > 0.985 else CLEAR


def _truth(still: Still, place: str, condition: str) -> Truth:
    truth = dict(still.truth)
    if place == TOOL:
        truth[RECTAL_RETROFLEXION] = False
    elif place in LANDMARKS:
        truth[place] = True
    if place in _EXCLUDED_NEIGHBOUR:
        truth[_EXCLUDED_NEIGHBOUR[place]] = False
    if place != OUTSIDE:
        truth[UNINFORMATIVE] = condition != CLEAR
    return truth


def _draw_episode(label: str, rng: Generator) -> list[Visit]:
    """The label goes out of sight now and then. An empty place means the surrounding place."""
    visits = [Visit(label, rng.uniform(4, 25))]
    while rng.random() < 0.4:
        visits += [Visit("", rng.uniform(2, 8)), Visit(label, rng.uniform(4, 25))]
    return visits
