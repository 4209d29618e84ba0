"""How well a bundle times events on procedures simulated from stills.

    python -m benchmarks.simulated_procedures [--count 12] [--haste 4] [--split test] [--model DIR]

Each procedure is filmed to a video file and analysed. While changing a model use `--split val`.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from endoparse import Analyzer, Procedure
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from tests.support.checkout import SHARED_DATA
from tests.support.trial import run_trial

# The test suite uses lower seeds, so the benchmark sees different procedures.
FIRST_SEED = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=12, help="procedures of each kind")
    parser.add_argument("--haste", type=float, default=4, help="divides the time between events")
    parser.add_argument("--split", default="test", choices=["val", "test"])
    parser.add_argument("--model", default="starter")
    arguments = parser.parse_args()
    stills = [
        still
        for still in read_starter_stills(SHARED_DATA / "stills")
        if still.split == arguments.split
    ]
    planner = Planner(stills, ColonTimings.load(SHARED_DATA / "timelines"), arguments.haste)
    analyzer = Analyzer(arguments.model)

    for procedure in Procedure:
        errors, false_events, minutes = defaultdict(list), Counter(), 0
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.count):
            rng = np.random.default_rng(seed)
            plan = planner.plan(procedure, rng)
            with tempfile.TemporaryDirectory() as scratch:
                trial = run_trial(analyzer, plan, Path(scratch) / "procedure.mp4", rng)
            for event, each in trial.errors_seconds.items():
                errors[event] += each
            false_events.update(trial.false_events)
            minutes += trial.report.duration_seconds / 60
        print(f"{procedure}: {arguments.count} procedures, {minutes:.0f} minutes")
        for event, each in errors.items():
            limit_seconds = 4 if event == "withdrawal time" else 2
            print(
                f"  {event:16} {sum(error <= limit_seconds for error in each)} of {len(each)} "
                f"within {limit_seconds} s, median error {np.median(each or [np.nan]):.1f} s"
                + (f", {false_events[event]} false" if event in false_events else ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
