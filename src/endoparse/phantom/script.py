"""A phantom's script: which labels apply when. The video is drawn from it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from endoparse.timeline.labels import (
    CECUM,
    ILEUM,
    OUTSIDE,
    RECTAL_RETROFLEXION,
    REGIONS,
    SITES,
    TOOL,
    UNINFORMATIVE,
    Procedure,
)


class Scene(NamedTuple):
    """A span of time in which the same labels apply. No label means plain mucosa."""

    seconds: float
    labels: frozenset[str]


def scene(seconds: float, *labels: str) -> Scene:
    """A scene with these labels, and with the coarse region of any site among them."""
    regions = [region for region, sites in REGIONS.items() if set(sites) & set(labels)]
    return Scene(seconds, frozenset([*labels, *regions]))


@dataclass(frozen=True)
class Script:
    procedure: Procedure
    scenes: tuple[Scene, ...]
    # Decides the phantom's tint, texture and camera motion.
    seed: int = 0

    @property
    def duration_seconds(self) -> float:
        return sum(each.seconds for each in self.scenes)

    def labels_at(self, at_seconds: float) -> frozenset[str]:
        return next(
            (each.labels for _, end_seconds, each in self._timed() if at_seconds < end_seconds),
            self.scenes[-1].labels,
        )

    def spans(self, label: str) -> list[tuple[float, float]]:
        """Start and end, in seconds, of each unbroken stretch with this label."""
        spans: list[tuple[float, float]] = []
        for start_seconds, end_seconds, each in self._timed():
            if label in each.labels:
                continues = bool(spans) and spans[-1][1] == start_seconds
                spans.append((spans.pop()[0] if continues else start_seconds, end_seconds))
        return spans

    def _timed(self) -> Iterator[tuple[float, float, Scene]]:
        start_seconds = 0.0
        for each in self.scenes:
            yield start_seconds, start_seconds + each.seconds, each
            start_seconds += each.seconds


def random_script(procedure: Procedure, seed: int, *, thorough: bool = False) -> Script:
    """An exam of one to two minutes. Unless `thorough`, some parts are left out at random."""
    rng = random.Random(seed)
    skip_chance = 0.0 if thorough else 0.25
    write = _colonoscopy if procedure is Procedure.COLONOSCOPY else _egd
    inside = write(rng, skip_chance)
    scenes = (scene(rng.uniform(3, 6), OUTSIDE), *inside, scene(rng.uniform(3, 6), OUTSIDE))
    return Script(procedure, scenes, seed)


def _colonoscopy(rng: random.Random, skip_chance: float) -> Iterator[Scene]:
    def brief(*labels: str) -> Scene:
        return scene(rng.uniform(2.5, 5), *labels)

    def happens() -> bool:
        return rng.random() >= skip_chance

    yield brief()
    if happens():
        # After 5 s outside, a return would count as another exam.
        yield from (scene(rng.uniform(2.5, 4.5), OUTSIDE), brief())
    yield from (brief(UNINFORMATIVE), brief())
    if happens():
        yield scene(rng.uniform(4, 8), CECUM)
        if happens():
            yield from (brief(ILEUM), brief(CECUM))
        if not happens():
            yield brief(CECUM, TOOL)
        yield brief()
    if happens():
        yield from (brief(TOOL), brief(), brief(TOOL))
    yield from (brief(), brief(UNINFORMATIVE), brief())
    if happens():
        yield from (brief(RECTAL_RETROFLEXION), brief())


def _egd(rng: random.Random, skip_chance: float) -> Iterator[Scene]:
    sites = [site for site in SITES if site == "esophagus" or rng.random() >= skip_chance]
    biopsy_index = rng.randrange(len(sites)) if rng.random() >= skip_chance else None
    previous = ""
    for index, site in enumerate(sites):
        if site[:-1] == previous[:-1]:
            # Turning from wall to wall shows both for a moment.
            yield scene(rng.uniform(0.4, 0.8), previous, site)
        elif index > 1 and rng.random() < 0.3:
            yield from (scene(rng.uniform(2, 3), UNINFORMATIVE), scene(rng.uniform(1.5, 2.5)))
        also = ["esophagus"] if site == "z_line" else []
        yield scene(rng.uniform(1.8, 3), site, *also)
        if index == biopsy_index:
            yield scene(rng.uniform(3, 5), site, *also, TOOL)
        previous = site
    yield from (scene(rng.uniform(2, 3), UNINFORMATIVE), scene(rng.uniform(2, 4), "esophagus"))
