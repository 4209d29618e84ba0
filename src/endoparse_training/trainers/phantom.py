"""Trains the phantom bundle, which knows every label but only in this project's drawings."""

import random
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.models.bundle import Bundle
from endoparse.models.manifest import DataSource
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, random_script
from endoparse.phantom.video import write_phantom
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    COMMON_LABELS,
    LABELS,
    OUTSIDE,
    PLACES,
    UNINFORMATIVE,
    UPPER_TRACT,
    Procedure,
)
from endoparse.timeline.spans import Span
from endoparse.video.pixels.screen import Box, Screen
from endoparse_training.data.frame_sources import VideoFile
from endoparse_training.data.videos import Video
from endoparse_training.evaluation.evidence import Results
from endoparse_training.evaluation.predictions import Predictor
from endoparse_training.fitting.encoder import fit_encoder
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.loading import generate_seeded, seed_torch
from endoparse_training.fitting.temporal import LabelledSequence, TemporalPair
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures import camera
from endoparse_training.progress import with_progress
from endoparse_training.recipes import CPU, SAMPLE_RATE_HZ, Recipe
from endoparse_training.targets import LabelSpace, Truth, to_columns
from endoparse_training.trainers.trainer import (
    EXAMPLE_PICTURES,
    Provenance,
    Trainer,
    ValidationPredictions,
)
from endoparse_training.workspace import Workspace

# The splits share no seed. Seeds under 1,000 are reserved for the demo and the test suite.
_ENCODER_SEEDS = range(10_000, 11_000)
_TEMPORAL_SEEDS = range(20_000, 20_060)
_VALIDATION_SEEDS = range(30_000, 30_200)
_TEST_SEEDS = range(40_000, 40_012)


class PhantomTrainer(Trainer):
    name = "phantom"
    space = LabelSpace.from_labels((UPPER_TRACT, *COMMON_LABELS, *COLON_LANDMARKS, *PLACES))
    recipe = Recipe(
        encoder=replace(
            CPU.encoder,
            backbone="mobilenetv3_small_050.lamb_in1k",
            side_px=96,
            batch_size=48,
            learning_rate=3e-3,
            frozen=(),
        ),
        temporal=replace(
            CPU.temporal,
            steps=1500,
            window_samples=(12, 48, 192),
            batch_samples=1536,
            learning_rate=6e-3,
            layers=5,
        ),
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        scripts = [random_script(each, seed) for seed in _ENCODER_SEEDS for each in Procedure]
        self._truths = [
            _truth(script.procedure, scene.labels) for script in scripts for scene in script.scenes
        ]
        # Each scene counts as one example, although every step draws new frames of it.
        counts = Counter(label for truth in self._truths for label in truth if truth[label])
        self.training_examples = {label: counts[label] for label in self.space.labels}

    def provenance(self) -> Provenance:
        source = DataSource(
            name="Phantoms drawn by endoparse",
            licence="the project's own",
            training_examples=len(self._truths),
        )
        return Provenance(
            validation=(
                "Knows only the drawn test videos that endoparse renders itself. It shows the "
                "workflow, not accuracy, and says nothing true about a patient."
            ),
            terms_of_use="For demonstrations, tests and smoke tests. Never for a patient's video.",
            limits=(
                "It has never seen real tissue. Its scores come from drawings and mean no more.",
            ),
            training_data=(source,),
        )

    def train_encoder(self) -> tuple[FrameEncoder, dict[Procedure, TemporalPair]]:
        settings = self.recipe.encoder
        seed_torch(self.seed)
        encoder = FrameEncoder(settings, self.space, self.space.matrix(to_columns(self._truths)))
        steps = settings.total_steps(len(self._truths) / settings.batch_size)
        workspace = self.workspace.subfolder("encoder", self.cache_key(), settings, self.seed)
        fit_encoder(encoder, partial(self._example, _ENCODER_SEEDS), steps, workspace, self.seed)
        return encoder, {}

    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> ValidationPredictions:
        rng = np.random.default_rng(self.seed)
        examples = [self._example(_VALIDATION_SEEDS, rng) for _ in range(3000)]
        pictures, truths = zip(*examples, strict=True)
        probabilities = encode(encoder, np.stack(pictures)).probabilities
        return ValidationPredictions(to_columns(truths), self.space.columns(probabilities))

    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        scripts = [
            random_script(procedure if s % 10 else procedure.other, s) for s in _TEMPORAL_SEEDS
        ]
        # Shuffled scenes keep the networks from trusting the usual order over what they see.
        scripts[::2] = [
            replace(
                each, scenes=tuple(random.Random(each.seed).sample(each.scenes, len(each.scenes)))
            )
            for each in scripts[::2]
        ]

        def render(index: int, rng: Generator) -> Image:
            script = scripts[index]
            return np.stack([self._picture(script, at, rng) for at in _sample_times(script)])

        space = self.label_space_for(procedure)
        rendered = with_progress(
            generate_seeded(render, range(len(scripts)), self.seed),
            "Drawing phantoms",
            len(scripts),
        )
        return [
            LabelledSequence(
                encode(encoder, pictures.numpy()).embeddings,
                np.stack([space.targets(truth) for truth in _sample_truths(script)]),
            )
            for script, pictures in zip(scripts, rendered, strict=True)
        ]

    def test(self, bundle: Bundle) -> Results:
        """Render the test phantoms as video files, and analyse those as `analyze` does."""
        predictor, predictions = Predictor(bundle), []
        scripts = [random_script(p, seed, thorough=True) for seed in _TEST_SEEDS for p in Procedure]
        for index, script in enumerate(with_progress(scripts, "Testing", len(scripts))):
            folder = self.workspace.subfolder("test", script)
            path = folder.cached_file("phantom.mp4", partial(write_phantom, script))
            video = Video(str(index), VideoFile(path), script_to_spans(script))
            predictions.append(predictor.predict_video(video, script.procedure))
        return Results(None, predictions)

    def example_pictures(self, count: int = EXAMPLE_PICTURES) -> Image:
        rng = np.random.default_rng(self.seed)
        return np.stack([self._example(_VALIDATION_SEEDS, rng)[0] for _ in range(count)])

    def _example(self, seeds: range, rng: Generator) -> tuple[Image, Truth]:
        procedure = Procedure.COLONOSCOPY if rng.random() < 0.25 else Procedure.EGD
        script = random_script(procedure, seeds[rng.integers(len(seeds))])
        at_seconds = rng.uniform(0, script.duration_seconds)
        truth = _truth(procedure, script.labels_at(at_seconds))
        return self._picture(script, at_seconds, rng), truth

    def _picture(self, script: Script, at_seconds: float, rng: Generator) -> Image:
        """The drawing with the slight miscropping, blur and compression that a recording has."""
        side_px = self.recipe.encoder.side_px
        drawn = draw_picture(script, at_seconds, 2 * side_px)
        left, top, right, bottom = rng.uniform(0, 0.03, 4)
        picture = Screen.from_rgb(drawn).rgb(Box(left, top, 1 - right, 1 - bottom), (side_px,) * 2)
        picture = camera.recolour(picture, rng, strength=0.3)
        if rng.random() < 0.4:
            picture = camera.smear(picture, rng, rng.uniform(1, 4))
        return camera.compress(picture, rng, side_px * 2 // 5) if rng.random() < 0.6 else picture


def script_to_spans(script: Script) -> dict[str, list[Span]]:
    """The script as a video's annotations."""
    return {
        label: [Span(*span) for span in script.spans(label)] for label in LABELS[script.procedure]
    }


def _sample_times(script: Script) -> list[float]:
    return [n / SAMPLE_RATE_HZ for n in range(int(script.duration_seconds * SAMPLE_RATE_HZ))]


def _sample_truths(script: Script) -> list[Truth]:
    return [_truth(script.procedure, script.labels_at(at)) for at in _sample_times(script)]


def _truth(procedure: Procedure, labels: frozenset[str]) -> Truth:
    truth = {
        label: label in labels for label in PhantomTrainer.space.labels if label != UPPER_TRACT
    }
    shows_tract = not labels & {OUTSIDE, UNINFORMATIVE}
    return truth | {UPPER_TRACT: procedure is Procedure.EGD} if shows_tract else truth
