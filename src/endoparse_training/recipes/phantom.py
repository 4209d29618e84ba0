"""The phantom bundle: knows every label, but only as this project draws it."""

import random
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rich.progress import track

from endoparse.analysis import Analyzer, Request
from endoparse.arrays import Image
from endoparse.models.bundle import Bundle
from endoparse.models.evidence import ARRIVAL_LABELS, Evidence
from endoparse.models.manifest import DataSource
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, random_script
from endoparse.phantom.video import write_phantom
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    COMMON_LABELS,
    OUTSIDE,
    REGIONS,
    SITES,
    UNINFORMATIVE,
    UPPER_TRACT,
    Procedure,
)
from endoparse.video.screen import Box, Screen
from endoparse_training.arrivals import sum_arrivals, try_arrival
from endoparse_training.fit_encoder import EncoderRecipe, encode, fit_encoder
from endoparse_training.fit_temporal import LabelledSequence, TemporalRecipe
from endoparse_training.loading import in_parallel
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures import camera
from endoparse_training.recipes.recipe import HeldOut, Recipe
from endoparse_training.scoring import score
from endoparse_training.simulation.plan import SAMPLE_RATE_HZ
from endoparse_training.targets import LabelSpace, Truth
from endoparse_training.workspace import Workspace

# Each use has phantoms of its own. Seeds under 1,000 are left for the demo and the test suite.
_ENCODER_SEEDS = range(10_000, 11_000)
_TEMPORAL_SEEDS = range(20_000, 20_060)
_VALIDATION_SEEDS = range(30_000, 30_200)
_TEST_SEEDS = range(40_000, 40_012)


class Phantom(Recipe):
    name = "phantom"
    validation = (
        "Knows only the drawn test videos that endoparse renders itself. It shows the workflow, "
        "not accuracy, and says nothing true about a patient."
    )
    terms_of_use = "For demonstrations, tests and smoke tests. Never for a patient's video."
    limits = ("It has never seen real tissue. Its scores come from drawings and mean no more.",)
    space = LabelSpace.of((UPPER_TRACT, *COMMON_LABELS, *COLON_LANDMARKS, *SITES, *REGIONS))
    encoder_recipe = EncoderRecipe(
        "mobilenetv3_small_050.lamb_in1k", side_px=96, steps=1500, batch_size=48, learning_rate=3e-3
    )
    temporal_recipe = TemporalRecipe(
        steps=1500,
        window_samples=(12, 48, 192),
        batch_samples=1536,
        learning_rate=6e-3,
        tcn_layers=5,
    )

    def __init__(self) -> None:
        scripts = [random_script(each, seed) for seed in _ENCODER_SEEDS for each in Procedure]
        self._truths = [
            _truth(script.procedure, scene.labels) for script in scripts for scene in script.scenes
        ]
        # An example is a drawn scene; frames of it are drawn afresh at every step.
        counts = Counter(label for truth in self._truths for label in truth if truth[label])
        self.training_examples = {label: counts[label] for label in self.space.labels}
        self.training_data = (
            DataSource(
                name="Phantoms drawn by endoparse",
                licence="the project's own",
                training_examples=len(self._truths),
            ),
        )

    def train_encoder(self) -> FrameEncoder:
        targets = np.stack([self.space.targets(truth) for truth in self._truths])
        return fit_encoder(
            self.encoder_recipe,
            self.space,
            lambda rng: self._example(_ENCODER_SEEDS, rng),
            targets,
            self.seed,
        )

    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> HeldOut:
        rng = np.random.default_rng(self.seed)
        examples = [self._example(_VALIDATION_SEEDS, rng) for _ in range(3000)]
        pictures, truths = zip(*examples, strict=True)
        return HeldOut(list(truths), encode(encoder, np.stack(pictures)).probabilities)

    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        other = next(each for each in Procedure if each is not procedure)
        scripts = [random_script(procedure if s % 10 else other, s) for s in _TEMPORAL_SEEDS]
        # Shuffled scenes keep the networks from trusting the usual order over what they see.
        scripts[::2] = [
            replace(
                each, scenes=tuple(random.Random(each.seed).sample(each.scenes, len(each.scenes)))
            )
            for each in scripts[::2]
        ]

        def film(index: int, rng: Generator) -> Image:
            script = scripts[index]
            return np.stack([self._picture(script, at, rng) for at in _sample_times(script)])

        space = self.space_of(procedure)
        filmed = track(in_parallel(film, len(scripts), self.seed), "Filming", total=len(scripts))
        return [
            LabelledSequence(
                encode(encoder, pictures).embeddings,
                np.stack([space.targets(truth) for truth in _sample_truths(script)]),
            )
            for script, pictures in zip(scripts, filmed, strict=True)
        ]

    def test(self, bundle: Bundle) -> dict[str, Evidence]:
        """Through the whole product: rendered as video files, then decoded and analysed."""
        analyzer, space = Analyzer(bundle), self.space
        truths: list[Truth] = []
        rows, arrivals = [], defaultdict(list)
        scripts = [random_script(p, seed, thorough=True) for seed in _TEST_SEEDS for p in Procedure]
        with tempfile.TemporaryDirectory() as scratch:
            video = Path(scratch) / "phantom.mp4"
            for script in track(scripts, "Testing"):
                write_phantom(script, video)
                analysis = analyzer.run([video], Request(script.procedure))
                sample_truths = _sample_truths(script)
                frames = np.stack([analysis.tracks.frame[label] for label in space.labels], axis=1)
                truths += sample_truths
                rows.append(frames[: len(sample_truths)])
                for label in ARRIVAL_LABELS:
                    if spans := script.spans(label):
                        arrivals[label].append(try_arrival(analyzer, analysis, label, spans[0][0]))
        held_out = HeldOut(truths, np.concatenate(rows))
        return {
            label: Evidence(
                training_examples=self.training_examples[label],
                test=score(*held_out.column(space, label), threshold),
                whole_procedures=sum_arrivals(arrivals[label]),
            )
            for label, threshold in bundle.manifest.thresholds.items()
        }

    def example_pictures(self) -> Image:
        rng = np.random.default_rng(self.seed)
        return np.stack([self._example(_VALIDATION_SEEDS, rng)[0] for _ in range(16)])

    def _example(self, seeds: range, rng: Generator) -> tuple[Image, Truth]:
        procedure = Procedure.COLONOSCOPY if rng.random() < 0.25 else Procedure.EGD
        script = random_script(procedure, seeds[rng.integers(len(seeds))])
        at_seconds = rng.uniform(0, script.duration_seconds)
        truth = _truth(procedure, script.labels_at(at_seconds))
        return self._picture(script, at_seconds, rng), truth

    def _picture(self, script: Script, at_seconds: float, rng: Generator) -> Image:
        """The drawing, as a little miscropped and worn as a recording leaves it."""
        side_px = self.encoder_recipe.side_px
        drawn = draw_picture(script, at_seconds, 2 * side_px)
        left, top, right, bottom = rng.uniform(0, 0.03, 4)
        picture = Screen.of_rgb(drawn).rgb(Box(left, top, 1 - right, 1 - bottom), (side_px,) * 2)
        picture = camera.recolour(picture, rng, strength=0.3)
        if rng.random() < 0.4:
            picture = camera.smear(picture, rng, rng.uniform(1, 4))
        return camera.compress(picture, rng, side_px * 2 // 5) if rng.random() < 0.6 else picture


def _sample_times(script: Script) -> list[float]:
    return [n / SAMPLE_RATE_HZ for n in range(int(script.duration_seconds * SAMPLE_RATE_HZ))]


def _sample_truths(script: Script) -> list[Truth]:
    return [_truth(script.procedure, script.labels_at(at)) for at in _sample_times(script)]


def _truth(procedure: Procedure, labels: frozenset[str]) -> Truth:
    truth = {label: label in labels for label in Phantom.space.labels if label != UPPER_TRACT}
    shows_tract = not labels & {OUTSIDE, UNINFORMATIVE}
    return truth | {UPPER_TRACT: procedure is Procedure.EGD} if shows_tract else truth
