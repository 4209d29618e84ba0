"""The starter: an encoder from real stills, temporal networks from procedures simulated of them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse.models.evidence import MIN_TRAINING_EXAMPLES, Evidence
from endoparse.timeline.labels import CECUM, OUTSIDE, TOOL, UNINFORMATIVE, Procedure
from endoparse.video.crop import crop_of_still
from endoparse.video.stills import read_still
from endoparse_training.fit_encoder import EncoderRecipe, encode, fit_encoder
from endoparse_training.fit_temporal import LabelledSequence, TemporalRecipe
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.augment import AugmentedStills
from endoparse_training.recipes.recipe import HeldOut, Recipe
from endoparse_training.scoring import score
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.takes import cut_together, encode_takes
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.stills import ALL_LABELS, Still, data_sources, load_stills
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Tensors, Workspace

_CAVEATS = {
    OUTSIDE: "Rests on stand-ins (clothes, groceries, hands, rooms), not endoscope footage.",
    UNINFORMATIVE: "Learned mostly from stills with simulated blur, red-out and darkness.",
    TOOL: "Also learned from drawn tools. Its negatives are noisy: a few hold a tool.",
    "pylorus": "Also holds in most views of the antrum, so time at the pylorus runs long.",
    CECUM: "Learned from thumbnails alone. Its negatives are noisy: some show the cecum.",
}


class Starter(Recipe):
    name = "starter"
    validation = (
        "Tested on published still images and on procedures simulated from them. It has seen no "
        "real whole procedure, so its accuracy on real video is unknown."
    )
    terms_of_use = (
        "Research and evaluation only, and not for commercial use: several of the data sets that "
        "it was trained on allow no more. It is not a medical device."
    )
    limits = (
        "The stills carry no patient ids, so one patient may appear in two splits and flatter "
        "the scores.",
        "Most labels have between 10 and 25 test positives; one image moves a sensitivity by "
        "several points.",
        "Stills are frames that someone chose to keep. Video is blurrier and shows landmarks "
        "from worse angles.",
        "It cannot tell the stomach's walls apart, so it cannot measure 25-site coverage.",
        "Each still has one label, so the label graph of its GL-Net classifier has no edges.",
    )
    encoder_recipe = EncoderRecipe(
        "mobilenetv3_large_100.ra_in1k",
        side_px=192,
        steps=1500,
        batch_size=32,
        learning_rate=8e-4,
        frozen=("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2"),
    )
    temporal_recipe = TemporalRecipe(
        steps=1200, window_samples=(12, 48, 192, 384, 384, 768), batch_samples=6144
    )
    folds = 2
    sibling_steps = 500
    simulated_procedures = 200

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder / "stills"
        self._timings = ColonTimings.load(data_folder / "timelines")
        self._train = load_stills(self._folder, "train")
        self.training_data = data_sources(self._train)
        self.training_examples = {
            label: sum(still.truth.get(label, False) for still in self._train)
            for label in ALL_LABELS
        }
        self.space = LabelSpace.of(
            label for label in ALL_LABELS if self.training_examples[label] >= MIN_TRAINING_EXAMPLES
        )

    def train_encoder(self) -> FrameEncoder:
        return self._fit_encoder(self.encoder_recipe, self._train)

    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> HeldOut:
        """The validation split has about ten positives a label, so cross-fitted stills join it."""
        stills = load_stills(self._folder, "val")
        crossed = workspace.stage("cross_fit", self._cross_fit)["probabilities"].numpy()
        direct = encode(encoder, self._pictures(stills)).probabilities
        truths = [still.truth for still in self._train + stills]
        return HeldOut(truths, np.concatenate([crossed, direct]))

    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        # Not from `encoder`: it has memorised these stills, and would show no errors to correct.
        crossed: Floats = workspace.stage("cross_fit", self._cross_fit)["takes"].float().numpy()
        takes = dict(zip(self._train, crossed, strict=True))
        rng, space = np.random.default_rng(self.seed), self.space_of(procedure)
        sequences = []
        for index in range(self.simulated_procedures):
            planner = Planner(
                self._train,
                self._timings,
                haste=rng.choice([1, 1, 4, 10]),
                max_shot_seconds=rng.choice([2.4, 2.4, 2.4, 4, 8]),
            )
            # A few are the other procedure: a wrong video is still inside a body.
            other = next(each for each in Procedure if each is not procedure)
            plan = planner.plan(procedure if index % 12 else other, rng)
            sequences.append(cut_together(plan, takes, space, rng))
        return sequences

    def test(self, bundle: Bundle) -> dict[str, Evidence]:
        stills = load_stills(self._folder, "test")
        encoded = Encoder(bundle).encode(list(self._pictures(stills)))
        held_out = HeldOut([still.truth for still in stills], encoded.probabilities)
        return {
            label: self._evidence(label, threshold, stills, held_out)
            for label, threshold in bundle.manifest.thresholds.items()
        }

    def example_pictures(self) -> Image:
        return self._pictures(self._train[:: max(1, len(self._train) // 16)])

    def _evidence(
        self, label: str, threshold: float, stills: list[Still], held_out: HeldOut
    ) -> Evidence:
        targets, probabilities = held_out.column(self.space, label)
        model_labelled = np.array([still.is_model_labelled for still in stills])
        subsets = {
            "source-labelled": ~model_labelled,
            "model-labelled positives": model_labelled | (targets == 0),
            "originals": np.array([not still.is_thumbnail for still in stills]),
        }
        scores = {k: score(targets[v], probabilities[v], threshold) for k, v in subsets.items()}
        caveats = [_CAVEATS[label]] if label in _CAVEATS else []
        if guessed := int((model_labelled & (targets == 1)).sum()):
            total = int((targets == 1).sum())
            caveats.append(f"{guessed} of its {total} test positives are model-labelled.")
        return Evidence(
            training_examples=self.training_examples[label],
            test=score(targets, probabilities, threshold),
            test_subsets={name: each for name, each in scores.items() if each},
            caveats=tuple(caveats),
        )

    def _fit_encoder(self, recipe: EncoderRecipe, stills: list[Still]) -> FrameEncoder:
        targets = np.stack([self.space.targets(still.truth) for still in stills])
        examples = AugmentedStills(stills, recipe.side_px)
        return fit_encoder(recipe, self.space, examples, targets, self.seed)

    def _cross_fit(self) -> Tensors:
        """Each training still, as seen by a sibling encoder that was trained without it."""
        labels, origins = zip(*((s.label, s.origin) for s in self._train), strict=True)
        splitter = StratifiedGroupKFold(self.folds, shuffle=True, random_state=self.seed)
        recipe = replace(self.encoder_recipe, steps=self.sibling_steps)
        order, probabilities, takes = [], [], []
        for kept, left_out in splitter.split(labels, labels, origins):
            sibling = self._fit_encoder(recipe, [self._train[index] for index in kept])
            unseen = [self._train[index] for index in left_out]
            order.append(left_out)
            probabilities.append(encode(sibling, self._pictures(unseen)).probabilities)
            takes.append(encode_takes(sibling, unseen, self.encoder_recipe.side_px, self.seed))
        back = np.concatenate(order).argsort()
        return {
            "probabilities": torch.from_numpy(np.concatenate(probabilities)[back]),
            "takes": torch.from_numpy(np.concatenate(takes)[back]).half(),
        }

    def _pictures(self, stills: list[Still]) -> Image:
        """The stills exactly as `classify` would feed them to the encoder."""
        size_px = (self.encoder_recipe.side_px,) * 2
        screens = (read_still(still.path) for still in stills)
        return np.stack([screen.rgb(crop_of_still(screen), size_px) for screen in screens])
