"""Planning a simulated procedure: which still is on screen when, and what is true meanwhile."""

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
from endoparse_training.methods import SAMPLE_RATE_HZ
from endoparse_training.simulation.timings import ColonTimings, Stay, draw_egd
from endoparse_training.targets import Truth

CLEAR = "clear"
# A still leaves these neighbours unlabelled. A temporal network would then be free to claim the
# neighbour for the whole stay, whether or not it was in view.
_NOT_A_VIEW_OF = {"antrum": "pylorus", "stomach_retroflexion": "stomach_body"}


class Shot(NamedTuple):
    still: Still
    # CLEAR, or a key of `pictures.spoil.SPOILERS`.
    condition: str
    samples: int
    place: str
    truth: Truth


@dataclass(frozen=True)
class Plan:
    procedure: Procedure
    shots: list[Shot]

    def spans(self, place: str) -> list[tuple[float, float]]:
        """Start and end, in seconds, of each stay in this place."""
        there = np.repeat([s.place == place for s in self.shots], [s.samples for s in self.shots])
        return [
            (start / SAMPLE_RATE_HZ, stop / SAMPLE_RATE_HZ) for start, stop in true_ranges(there)
        ]


class Planner:
    """Plans procedures from one pool of stills.

    `haste` divides the time spent between events. `max_shot_seconds` is how long one still, and
    so one mistake of the encoder, can stay on screen. Any of `labels` that the usual route does not
    pass is visited at some point of it.
    """

    def __init__(
        self,
        stills: list[Still],
        timings: ColonTimings,
        haste: float = 1.0,
        max_shot_seconds: float = 2.4,
        labels: Collection[str] = (),
    ) -> None:
        self._stills: dict[str, list[Still]] = defaultdict(list)
        for still in stills:
            self._stills[still.label].append(still)
        self._timings = timings
        self._haste = haste
        self._max_shot_seconds = max_shot_seconds
        self._detours = [
            label
            for label in labels
            if self._stills[label] and (label in (ILEUM, "cardia_i") or label not in BUILT_IN)
        ]

    def plan(self, procedure: Procedure, rng: Generator, *, thorough: bool = False) -> Plan:
        """A `thorough` exam has every kind of event; in others, chance decides."""
        is_colon = procedure is Procedure.COLONOSCOPY
        route = self._timings.draw(rng) if is_colon else draw_egd(rng)
        stays = [
            Stay(view, max(3.0, seconds / self._haste / len(views)))
            for place, seconds in route
            if (views := self._views_of(place, rng))
            for view in views
        ]
        # With stills of few places, chance may have skipped them all.
        if not stays:
            return self.plan(procedure, rng, thorough=thorough)
        if is_colon and not thorough and rng.random() < 0.25:
            stays = [stay for stay in stays if stay.place != CECUM]
        if is_colon and self._stills[RECTAL_RETROFLEXION] and (thorough or rng.random() < 0.7):
            stays += [
                Stay(RECTAL_RETROFLEXION, rng.uniform(4, 25)),
                Stay(PLAIN_COLON, rng.uniform(3, 20)),
            ]
        for label in self._detours:
            if thorough or rng.random() < 0.6:
                _interrupt(stays, [Stay(label, rng.uniform(4, 40))], rng)
        if self._stills[TOOL]:
            for _ in range(max(thorough, rng.poisson(2 if is_colon else 1))):
                _interrupt(stays, _tool_episode(rng), rng)
        if rng.random() < 0.3:
            _interrupt(stays, [Stay(OUTSIDE, rng.uniform(2, 40))], rng)
        stays = [Stay(OUTSIDE, rng.uniform(3, 30)), *stays, Stay(OUTSIDE, rng.uniform(3, 30))]
        return Plan(procedure, [shot for stay in stays for shot in self._shots(stay, rng)])

    def can_plan(self, procedure: Procedure) -> bool:
        on_route = [label for label in PLACES if label != "cardia_i"]
        places = [PLAIN_COLON] if procedure is Procedure.COLONOSCOPY else on_route
        return any(self._stills[place] for place in places)

    def _views_of(self, place: str, rng: Generator) -> list[str]:
        """The place, or for a region its sites too, in any order: those that have stills."""
        views = [view for view in (place, *REGIONS.get(place, ())) if self._stills[view]]
        return rng.permutation(views).tolist() if len(views) > 1 else views

    def _shots(self, stay: Stay, rng: Generator) -> Iterator[Shot]:
        total = left = round(stay.seconds * SAMPLE_RATE_HZ)
        while left:
            seconds = rng.uniform(0.6, self._max_shot_seconds)
            condition = _condition(stay.place, rng)
            if condition != CLEAR:
                seconds *= rng.choice([0.5, 1, 1, 1, 5]) if stay.place == PLAIN_COLON else 0.5
            samples = min(left, max(1, round(seconds * SAMPLE_RATE_HZ)))
            # Nobody could time an event whose first or last seconds show nothing of it.
            at_edge = min(total - left, left - samples) < SAMPLE_RATE_HZ
            if at_edge and stay.place != PLAIN_COLON:
                condition = CLEAR
            # Much of the time in the cecum goes by without one of its landmarks in view.
            strays = stay.place == CECUM and not at_edge and rng.random() < 0.3
            pool = self._stills[PLAIN_COLON if strays else stay.place]
            still = pool[rng.integers(len(pool))]
            yield Shot(still, condition, samples, stay.place, _truth(still, stay.place, condition))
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
    if place in _NOT_A_VIEW_OF:
        truth[_NOT_A_VIEW_OF[place]] = False
    if place != OUTSIDE:
        truth[UNINFORMATIVE] = condition != CLEAR
    return truth


def _tool_episode(rng: Generator) -> list[Stay]:
    """A tool that goes out of sight now and then. An empty place means "wherever we are"."""
    stays = [Stay(TOOL, rng.uniform(4, 25))]
    while rng.random() < 0.4:
        stays += [Stay("", rng.uniform(2, 8)), Stay(TOOL, rng.uniform(4, 25))]
    return stays


def _interrupt(stays: list[Stay], event: list[Stay], rng: Generator) -> None:
    """Put the event into one of the longer stays, well clear of any other event."""
    hosts = [stay.place not in (TOOL, OUTSIDE, CECUM, RECTAL_RETROFLEXION) for stay in stays]
    weights = np.array([stay.seconds for stay in stays]) ** 2 * hosts
    index = rng.choice(len(stays), p=weights / weights.sum())
    place, seconds = stays[index]
    share = rng.random()
    stays[index : index + 1] = [
        Stay(place, max(20.0, seconds * share)),
        *(Stay(stay.place or place, stay.seconds) for stay in event),
        Stay(place, max(20.0, seconds * (1 - share))),
    ]
