"""What `redact` lets through, and what it keeps.

    python -m benchmarks.redaction DATA [--split val] [--fonts DIR] [--only overlays] [--keep DIR]

While changing anything use `--split val`, which leaves out the real clips and uses other phantoms.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from endoparse import Analyzer, Procedure, Request
from endoparse.redaction.redact import redact
from endoparse.timeline.tracks import OUTSIDE_MARGIN_SECONDS
from tests.support.excursions import (
    INSIDE_LABELS,
    film_stills,
    redacted,
    script_with_excursions,
)
from tests.support.footage import (
    clean_part,
    clip_footage,
    list_stills,
    phantom_footage,
    stills_footage,
)
from tests.support.overprints import (
    LEAK_SHARE,
    frames_shown,
    leaks,
    unmasked_shares,
    without_overlays,
)

COLON, EGD = Procedure.COLONOSCOPY, Procedure.EGD
# Procedure, the picture's side in pixels, and frames a second.
FORMS = ((COLON, 240, 15), (EGD, 360, 10), (COLON, 720, 10), (EGD, 480, 30))
EXIT_SECONDS = 65


def footages(data, split):
    """Each as its material, the bundle, the procedure, the footage, and the overprints' seeds."""
    for seed, (procedure, *form) in enumerate(FORMS, 100 if split == "test" else 0):
        drawn = phantom_footage(procedure, seed, EXIT_SECONDS, *form)
        yield "phantoms", "phantom", procedure, drawn, [seed]
        filmed = stills_footage(data, split, procedure, seed, EXIT_SECONDS, *form)
        yield f"{split} stills", "starter", procedure, filmed, [seed + 10]
    if split == "test":
        yield "real clips", "starter", COLON, clip_footage(data, "colon_72s.mp4"), range(2)
        yield "real clips", "starter", COLON, clip_footage(data, "colon_16s.mp4"), range(2, 12)


def overlays(options, folder):
    fonts = [None, *sorted(options.fonts.rglob("*.[ot]tf"))] if options.fonts else [None]
    leaked, unmasked, kept = defaultdict(list), defaultdict(list), defaultdict(list)
    for number, (material, bundle, procedure, footage, seeds) in enumerate(
        footages(options.data, options.split)
    ):
        for seed in [None, *seeds]:
            overprints = [] if seed is None else footage.overprints(seed, fonts)
            video = footage.film(folder / f"{number}-{seed}.mp4", overprints)
            out, started = video.with_suffix(".out.mp4"), time.process_time()
            plan = redact([video], out, Analyzer(bundle), Request(procedure))
            cpu_seconds = time.process_time() - started
            frames = frames_shown(out, plan, footage.rate_hz)
            if seed is None:
                unmasked[material] += unmasked_shares(frames, footage)
                safe_seconds = footage.exit_seconds - OUTSIDE_MARGIN_SECONDS
                kept[material].append(plan.kept_seconds / safe_seconds)
                form = f"{len(footage.draw(0))} px at {footage.rate_hz} Hz"
                print(f"{video.name}, {form}: {cpu_seconds / plan.kept_seconds:.2f} CPU s a second")
                continue
            for each, shares in zip(overprints, leaks(frames, footage, overprints), strict=True):
                leaked[material, each.kind].append(np.array(shares))
                if max(shares, default=0) > LEAK_SHARE:
                    print(f"{video.name}: {max(shares):.0%} of {each.kind}, {each.description}")

    print(
        "\n| Material | Kind | Drawn | Reach a kept frame | Frames | Leak at all | Over a quarter |"
    )
    for (material, kind), runs in sorted(leaked.items()):
        shares = np.concatenate(runs)
        counts = (len(runs), sum(len(run) > 0 for run in runs), len(shares))
        counts += ((shares > LEAK_SHARE).sum(), (shares > 0.25).sum())
        print("|", " | ".join(map(str, (material, kind, *counts))), "|")
    print("\n| Clean material | Time kept | Picture unmasked | In the worst 1% of frames |")
    for material, shares in unmasked.items():
        figures = (np.mean(kept[material]), np.mean(shares), np.quantile(shares, 0.01))
        print(f"| {material} |", " | ".join(f"{each:.1%}" for each in figures), "|")


def pictures(options, _):
    labels = [label for each in INSIDE_LABELS.values() for label in each]
    parts = [clean_part(path) for path in list_stills(options.data, options.split, labels)]
    # Mirrored out to a whole picture's size, so that the tissue has its usual scale.
    clean = [np.pad(part, ((32, 32), (77, 77), (0, 0)), "reflect") for part in parts]
    started = time.process_time()
    shares = np.array([(without_overlays(each) != each).any(axis=2).mean() for each in clean])
    milliseconds = 1000 * (time.process_time() - started) / len(clean)
    print(f"\n{np.count_nonzero(shares)} of {len(clean)} single pictures get a mask: ", end="")
    print(f"{shares.mean():.2%} of all pixels, at {milliseconds:.0f} ms a picture")


def excursions(options, folder):
    starter = Analyzer()
    for seed, procedure in enumerate([*Procedure] * 6, 1):
        script, own = script_with_excursions(procedure, seed), folder / f"excursions-{seed}"
        own.mkdir()
        outcome = redacted(film_stills(options.data, options.split, script), script, starter, own)
        print(
            f"{procedure}: {outcome.outside_frames} outside frames, {outcome.kept_share:.1%} kept"
        )


def main():
    parts = {each.__name__: each for each in (overlays, pictures, excursions)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--fonts", type=Path, help="A folder of fonts to use beside OpenCV's.")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--keep", type=Path, help="An empty folder to leave the videos in.")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or parts:
            parts[name](options, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
