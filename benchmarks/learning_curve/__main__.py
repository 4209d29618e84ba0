"""How well `endoparse adapt` finds a landmark after 15, 30, 60 and 120 reviews.

    python -m benchmarks.learning_curve [--split test] [--reviews 60] [--few-views] [--network]

Polyp stills stand in for the cecum, so this tests the loop, and not accuracy on a real cecum. The
reviews use the training stills, and the new exams those of `--split`. Choose settings on `val`.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.learning_curve.exams import Simulator, simulate_new_exams, simulate_reviews
from endoparse.adaptation.adapting import adapt_manifest
from endoparse.adaptation.gate import cut_off, find_arrival
from endoparse.models.bundle import load_bundle
from endoparse.models.evidence import unmet_requirement
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.labels import CECUM, Procedure


def count_outcomes(exams, find):
    counts = Counter()
    for encoded, visits in exams:
        found_seconds = find(encoded)
        if not visits:
            counts["never"] += 1
            counts["claimed"] += found_seconds is not None
            continue
        true_seconds = visits[0].start_seconds
        error_seconds = np.inf if found_seconds is None else abs(found_seconds - true_seconds)
        counts["arrive"] += 1
        counts["10 s"] += error_seconds <= 10
        counts["60 s"] += error_seconds <= 60
        counts["none"] += found_seconds is None
        counts["claimed early"] += find(cut_off(encoded, true_seconds)) is not None
    return counts


def describe(counts):
    return (
        f"{counts['10 s']} of {counts['arrive']} within 10 s, {counts['60 s']} within 60 s, "
        f"{counts['none']} not found; claimed in {counts['claimed early']} cut off and "
        f"{counts['claimed']} of {counts['never']} that never arrive"
    )


def score_head(base, reviews, exams):
    manifest, network = (
        adapt_manifest(base, reviews, "unit"),
        FinalNetwork(base, Procedure.COLONOSCOPY),
    )
    counts = count_outcomes(exams, lambda encoded: find_arrival(encoded, manifest, network))
    verdict = unmet_requirement(CECUM, manifest.labels[CECUM].evidence) or "reported"
    print(f"  {describe(counts)}; gate: {verdict}", flush=True)
    return counts


def score_network(base, reviews, exams, rng):
    """The network is given the threshold that is best on these very exams, which flatters it."""
    from benchmarks.learning_curve import network

    trained, answers = network.train_network(reviews, rng), {}

    def find(encoded, column):
        key = encoded.analysed, encoded.features[:50].tobytes()
        if key not in answers:
            answers[key] = network.find_arrivals(trained, encoded, base)
        return answers[key][column]

    outcomes = [
        count_outcomes(exams, lambda encoded, column=column: find(encoded, column))
        for column in range(len(network.THRESHOLDS))
    ]
    counts = min(
        outcomes, key=lambda each: (each["claimed"] + each["claimed early"], -each["10 s"])
    )
    print(f"  {describe(counts)}", flush=True)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--split", default="val", choices=["val", "test"])
    parser.add_argument("--reviews", type=int, nargs="+", default=[15, 30, 60, 120])
    parser.add_argument("--units", type=int, default=5, help="repeats, each with new reviews")
    parser.add_argument("--exams", type=int, default=20, help="new exams that arrive, for each")
    parser.add_argument("--few-views", action="store_true", help="3 landmark stills an exam")
    parser.add_argument("--same-source", action="store_true", help="as the training polyps")
    parser.add_argument("--network", action="store_true", help="a temporal network instead")
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "endoparse-curve")
    )
    arguments = parser.parse_args()
    base, few = load_bundle("starter"), arguments.few_views
    training, held_out = (Simulator(base, s, arguments.cache) for s in ("train", arguments.split))
    if arguments.same_source:
        sources = {still.source for still in training.pools[CECUM]}
        held_out.pools[CECUM] = [each for each in held_out.pools[CECUM] if each.source in sources]

    for count in arguments.reviews:
        total = Counter()
        for unit in range(arguments.units):
            rng = np.random.default_rng([unit, 100])
            exams = simulate_new_exams(held_out, arguments.exams, rng, has_few_views=few)
            reviews = simulate_reviews(training, count, rng, has_few_views=few)
            if arguments.network:
                total += score_network(base, reviews, exams, rng)
            else:
                total += score_head(base, reviews, exams)
        print(f"{count} reviews: {describe(total)}", flush=True)


if __name__ == "__main__":
    main()
