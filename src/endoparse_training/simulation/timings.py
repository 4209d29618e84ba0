"""The routes and timings of real procedures, which simulated procedures follow."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from numpy.random import Generator

from endoparse.timeline.labels import CECUM
from endoparse_training.data.names import PLAIN_COLON


class Visit(NamedTuple):
    """Time spent in one place. `place` is a label of the stills."""

    place: str
    seconds: float


@dataclass(frozen=True)
class ColonTimings:
    procedure_seconds: list[float]
    withdrawals: list[list[Visit]]
    # Routes of whole procedures. Here `seconds` is a share of the procedure's length.
    courses: list[list[Visit]]

    @classmethod
    def load(cls, folder: Path) -> Self:
        def rows(name: str) -> list[dict[str, str]]:
            with (folder / name).open(encoding="utf-8-sig", newline="") as table:
                return list(csv.DictReader(table))

        def visit(label: str, length: float) -> Visit:
            return Visit(CECUM if label.lower() == CECUM else PLAIN_COLON, length)

        withdrawals, courses = defaultdict(list), defaultdict(list)
        for row in rows("cas_colon_withdrawals.csv"):
            seconds = float(row["end_s_inclusive"]) + 1 - float(row["start_s"])
            withdrawals[row["video"]].append(visit(row["label"], seconds))
        for row in rows("real_colon_six_approximate.csv"):
            if row["track"] == "ground_truth":
                share = float(row["end_frac"]) - float(row["start_frac"])
                courses[row["procedure"]].append(visit(row["label"], share))
        lengths = [float(row["duration_s"]) for row in rows("real_colon_durations.csv")]
        return cls(lengths, list(withdrawals.values()), list(courses.values()))

    @classmethod
    def typical(cls) -> Self:
        """Approximate timings, for use when no real ones are available."""
        withdrawals = [
            [Visit(CECUM, cecum_seconds), Visit(PLAIN_COLON, 60 * minutes)]
            for cecum_seconds in (15, 40, 90)
            for minutes in (6, 10, 16)
        ]
        shares = (0.35, 0.03, 0.01, 0.02, 0.59)
        leaves_and_returns = [
            Visit(CECUM if n % 2 else PLAIN_COLON, s) for n, s in enumerate(shares)
        ]
        return cls(
            [60.0 * each for each in (12, 17, 22, 30, 45)], withdrawals, [leaves_and_returns]
        )

    def draw(self, rng: Generator) -> list[Visit]:
        """One colonoscopy, from entry to exit."""
        total_seconds = float(rng.choice(self.procedure_seconds))
        if rng.random() < 0.3:
            course = self.courses[rng.integers(len(self.courses))]
            return [Visit(place, share * total_seconds) for place, share in course]
        withdrawal = self.withdrawals[rng.integers(len(self.withdrawals))]
        spare_seconds = total_seconds - sum(visit.seconds for visit in withdrawal)
        return [Visit(PLAIN_COLON, max(90.0, spare_seconds * rng.uniform(0.4, 1))), *withdrawal]


# The usual route, with times in rough proportion to the GL-Net paper's mean time at each site
# (its Table 5) that add up to its mean exam of 6.57 minutes. Most draws come out shorter.
_EGD_ROUTE = (
    Visit("esophagus", 30),
    Visit("z_line", 8),
    Visit("stomach_body", 40),
    Visit("antrum", 35),
    Visit("pylorus", 25),
    Visit("duodenal_bulb", 38),
    Visit("descending_duodenum", 10),
    Visit("antrum", 40),
    Visit("angulus", 30),
    Visit("stomach_retroflexion", 75),
    Visit("stomach_body", 32),
    Visit("z_line", 4),
    Visit("esophagus", 27),
)


def draw_egd(rng: Generator) -> list[Visit]:
    """One EGD, from entry to exit. Any site may be missed, and some exams wander."""
    kept = [visit for visit in _EGD_ROUTE if visit.place == "esophagus" or rng.random() < 0.85]
    if rng.random() < 0.3:
        kept = [kept[index] for index in rng.permutation(len(kept))]
    return [Visit(place, max(2.0, seconds * rng.lognormal(-0.4, 0.9))) for place, seconds in kept]
