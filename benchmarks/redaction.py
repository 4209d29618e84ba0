"""Redacts procedures simulated from the test stills: `python -m benchmarks.redaction DATA`."""

import sys
import tempfile
from pathlib import Path

import cv2

from endoparse import Analyzer, Procedure
from tests.support.excursions import film_stills, redacted, script_with_excursions

cv2.setNumThreads(0)
data, starter = Path(sys.argv[1]), Analyzer()
for seed, procedure in enumerate([*Procedure] * 6, 1):
    script = script_with_excursions(procedure, seed)
    with tempfile.TemporaryDirectory() as folder:
        outcome = redacted(film_stills(data, "test", script), script, starter, Path(folder))
    print(f"{procedure}: {outcome.outside_frames} outside frames, {outcome.kept_share:.1%} kept")
