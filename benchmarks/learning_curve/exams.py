"""Colonoscopies simulated from stills, in which polyps stand in for the cecum.

A few short clips of each still are encoded once, and full-length exams are assembled from them.
"""

import csv
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endoparse.adaptation.fitting import assign_folds
from endoparse.adaptation.gate import choose_test_patients
from endoparse.adaptation.reviews import REVIEWER_ERROR_SECONDS, Review
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.encoder import Encoder
from endoparse.models.observations import Observations
from endoparse.timeline.labels import CECUM, OUTSIDE, RECTAL_RETROFLEXION, TOOL, Procedure
from endoparse.timeline.spans import Span
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SIGNALS
from endoparse_training.data.names import PLAIN_COLON
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.pictures import camera, overlays
from endoparse_training.pictures.degrade import DEGRADATIONS
from endoparse_training.simulation.animation import animate_still
from endoparse_training.simulation.plan import CLEAR, Planner
from endoparse_training.simulation.timings import ColonTimings
from tests.support.checkout import SHARED_DATA

CONDITIONS = np.array([CLEAR, CLEAR, CLEAR, *DEGRADATIONS])
CLIP_SAMPLES = 3
OUTSIDE_STILLS = 30
# The most stills that one reviewed patient brings.
LANDMARK_STILLS, COLON_STILLS = 3, 20


class Exam(NamedTuple):
    encoded: EncodedRecording
    # Each true visit to the landmark.
    visits: list[Span]


def read_stills(split):
    """The split's stills by label, with the polyps labelled as the cecum."""
    folder = SHARED_DATA / "stills"
    with (folder / "stills.csv").open() as table:
        details = {folder / row["path"]: row["detail"] for row in csv.DictReader(table)}
    pools = {label: [] for label in (CECUM, PLAIN_COLON, TOOL, RECTAL_RETROFLEXION, OUTSIDE)}
    for still in read_starter_stills(folder):
        detail = details[still.path]
        # Dyed polyps are neither the landmark nor its absence. Real cecum stills are left out too.
        if still.split != split or still.label == CECUM or detail.startswith("dyed"):
            continue
        still = replace(still, label=CECUM) if detail == "polyp" else still
        pools.get(still.label, []).append(still)
    return pools | {OUTSIDE: pools[OUTSIDE][:OUTSIDE_STILLS]}


class Simulator:
    def __init__(self, bundle, split, cache_folder):
        self.pools, self._manifest = read_stills(split), bundle.manifest
        self._timings = ColonTimings.load(SHARED_DATA / "timelines")
        stills = [still for pool in self.pools.values() for still in pool]
        path = cache_folder / f"{bundle.manifest.encoder.file.sha256[:12]}-{split}.npz"
        if not path.exists():
            cache_folder.mkdir(parents=True, exist_ok=True)
            encoder = Encoder(bundle)
            clips = [encoder.encode(self._film(still, n)) for n, still in enumerate(stills)]
            np.savez(path, *map(np.concatenate, zip(*clips, strict=True)))
        self._encoded = list(np.load(path).values())
        self._numbers = {still: number for number, still in enumerate(stills)}

    def exam(self, pools, rng, *, arrives):
        """An exam of real length and route, which may leave the landmark and see it again."""
        planner = Planner([still for pool in pools.values() for still in pool], self._timings)
        plan = planner.plan(Procedure.COLONOSCOPY, rng)
        while bool(plan.spans(CECUM)) != arrives:
            plan = planner.plan(Procedure.COLONOSCOPY, rng)
        rows = np.concatenate([self._rows(shown, rng) for shown in plan.shown_stills])
        count = len(rows)
        observations = Observations(
            np.ones(count, bool),
            *(column[rows] for column in self._encoded),
            signals=np.ones((count, len(SIGNALS)), np.float32),
            crops=np.tile(np.float32([0, 0, 1, 1]), (count, 1)),
            views=np.full(count, View.LIVE, np.uint8),
        )
        analysed = Span(0, count / self._manifest.sample_rate_hz)
        encoded = EncodedRecording.from_batches([observations], analysed, self._manifest)
        return Exam(encoded, [Span(*each) for each in plan.spans(CECUM)])

    def _rows(self, shown, rng):
        clip = rng.choice(np.flatnonzero(shown.condition == CONDITIONS))
        first = (self._numbers[shown.still] * len(CONDITIONS) + clip) * CLIP_SAMPLES
        there_and_back = np.array([*range(CLIP_SAMPLES), *range(CLIP_SAMPLES - 2, 0, -1)])
        return first + there_and_back.take(np.arange(shown.samples), mode="wrap")

    def _film(self, still, seed):
        """Insets give away a public still's label, so every class has them erased and pasted."""
        rng, side_px = np.random.default_rng(seed), self._manifest.encoder.preprocessing.side_px
        picture, frames = overlays.inset_to_lower_left(still.picture)[0], []
        for condition in CONDITIONS:
            covered = picture if still.label == TOOL else overlays.cover_lower_left(picture, rng)
            clip = animate_still(camera.turn(covered, rng), condition, CLIP_SAMPLES, side_px, rng)
            frames += [overlays.add_mask(frame, rng) for frame in clip]
        return frames


def simulate_reviews(simulator, count, rng, *, has_few_views=False):
    """Reviews of `count` patients, of whom a tenth never arrive.

    Each patient brings a few new stills, until the split has none left. An exam needs more than
    those, so it draws on its whole group: the patients that `adapt` tests on, or one of its folds.
    No still of the colon is in two groups. With `has_few_views`, it has only its own stills.
    """
    patients = [f"{rng.integers(2**32)}" for _ in range(count)]
    never = set(patients[9::10])
    tested = choose_test_patients(set(patients) - never, never)
    groups = assign_folds(set(patients) - tested) | dict.fromkeys(tested, "test")
    if has_few_views:
        groups = {patient: patient for patient in patients}
    pools = {group: simulator.pools | {CECUM: [], PLAIN_COLON: []} for group in groups.values()}
    for label, most in ((CECUM, LANDMARK_STILLS), (PLAIN_COLON, COLON_STILLS)):
        stills = rng.permutation(simulator.pools[label])
        for number, patient in enumerate(patients):
            pools[groups[patient]][label] += list(stills[number::count][:most])
    reviews = []
    for patient in patients:
        exam = simulator.exam(pools[groups[patient]], rng, arrives=patient not in never)
        error_seconds = rng.uniform(-REVIEWER_ERROR_SECONDS, REVIEWER_ERROR_SECONDS)
        stated_seconds = exam.visits[0].start_seconds + error_seconds if exam.visits else None
        reviews.append(Review(exam.encoded, patient, stated_seconds))
    return reviews


def simulate_new_exams(simulator, count, rng, *, has_few_views):
    """`count` exams that arrive, and half as many that never do.

    Each draws on all the stills. With `has_few_views`, its landmark has only a few of them.
    """
    exams = []
    for number in range(count + count // 2):
        views = rng.permutation(simulator.pools[CECUM])[
            : LANDMARK_STILLS if has_few_views else None
        ]
        pools = simulator.pools | {CECUM: list(views)}
        exams.append(simulator.exam(pools, rng, arrives=number < count))
    return exams
