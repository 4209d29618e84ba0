"""How often the candidates and the storyboard show the cecum, on simulated colonoscopies.

    python -m benchmarks.cecum_candidates [--count 100] [--split test] [--model DIR]

The procedures have real lengths, and are assembled from real stills. While changing the ranking
use `--split val`. `tests/support/cecum_trials.py` states what the simulation assumes.
"""

import argparse
from collections import Counter

from endoparse.models.bundle import load_bundle
from endoparse.timeline.labels import CECUM
from endoparse_training.data.names import PLAIN_COLON
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.simulation.timings import ColonTimings
from tests.support.cecum_trials import Outcome, Simulator
from tests.support.checkout import SHARED_DATA

# The test suite uses lower seeds, so the benchmark sees different procedures.
FIRST_SEED = 1000
CONDITIONS = {
    "photos and dwells": {},
    "dwells only": {"with_photos": False},
    "neither": {"with_photos": False, "with_dwells": False},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=100, help="procedures in each row")
    parser.add_argument("--split", default="test", choices=["val", "test"])
    parser.add_argument("--model", default="starter")
    arguments = parser.parse_args()
    stills = [s for s in read_starter_stills(SHARED_DATA / "stills") if s.split == arguments.split]
    timings = ColonTimings.load(SHARED_DATA / "timelines")
    simulator = Simulator(load_bundle(arguments.model), stills, timings)
    cecum_stills = {
        "full-size cecum": [s for s in stills if s.label == CECUM and not s.is_thumbnail],
        "low-resolution cecum": [s for s in stills if s.label == CECUM and s.is_thumbnail],
        # No model can tell this cecum from the colon, so only the other signs can find it.
        "plain colon": [s for s in stills if s.label == PLAIN_COLON and not s.is_thumbnail],
    }

    print(f"| Cecum shown by | With | {' | '.join(Outcome._fields)} |")
    for name, chosen in cecum_stills.items():
        for condition, options in CONDITIONS.items() if chosen else ():
            counts = Counter()
            for seed in range(FIRST_SEED, FIRST_SEED + arguments.count):
                exam = simulator.simulate(chosen, seed, **options)
                counts.update(simulator.judge(exam)._asdict())
            shares = " | ".join(f"{count / arguments.count:.0%}" for count in counts.values())
            print(f"| {len(chosen)} stills of {name} | {condition} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
