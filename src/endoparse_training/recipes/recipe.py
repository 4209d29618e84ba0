"""The steps that both shipped bundles share: fit on training data, then ship."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.evidence import Evidence
from endoparse.models.manifest import DataSource
from endoparse.timeline.labels import LABELS, Procedure
from endoparse_training.fit_encoder import EncoderRecipe
from endoparse_training.fit_temporal import LabelledSequence, TemporalRecipe, fit_temporal
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.temporal import TemporalNetwork
from endoparse_training.scoring import choose_threshold, scored_targets
from endoparse_training.simulation.plan import SAMPLE_RATE_HZ
from endoparse_training.targets import LabelSpace, Truth
from endoparse_training.workspace import Tensors, Workspace, weights_of


@dataclass(frozen=True)
class HeldOut:
    """An encoder's answers on pictures that it was not trained on."""

    truths: list[Truth]
    probabilities: Floats

    def column(self, space: LabelSpace, label: str) -> tuple[Floats, Floats]:
        """The label's targets and probabilities."""
        return scored_targets(label, self.truths), self.probabilities[:, space.labels.index(label)]


@dataclass(frozen=True)
class Fitted:
    encoder: FrameEncoder
    validation: HeldOut
    thresholds: dict[str, float]
    # For each procedure, the "final" and the "causal" network.
    temporal: dict[Procedure, dict[str, TemporalNetwork]]


class Recipe(ABC):
    name: str
    validation: str
    terms_of_use: str
    limits: tuple[str, ...]
    training_data: tuple[DataSource, ...]
    # Every label that the recipe knows of, and how many training examples it has.
    training_examples: Mapping[str, int]
    space: LabelSpace
    encoder_recipe: EncoderRecipe
    temporal_recipe: TemporalRecipe
    sample_rate_hz: float = SAMPLE_RATE_HZ
    seed: int = 0

    @abstractmethod
    def train_encoder(self) -> FrameEncoder: ...

    @abstractmethod
    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> HeldOut: ...

    @abstractmethod
    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        """What the procedure's temporal networks learn from."""

    @abstractmethod
    def test(self, bundle: Bundle) -> dict[str, Evidence]:
        """Score the exported bundle on the test split, which nothing else may read."""

    @abstractmethod
    def example_pictures(self) -> Image:
        """A few of the encoder's inputs, to check its export with."""

    def fit(self, workspace: Workspace) -> Fitted:
        untrained = np.zeros((1, len(self.space.labels)), np.float32)
        encoder = FrameEncoder(
            self.encoder_recipe.backbone, self.space, untrained, pretrained=False
        )
        encoder.load_state_dict(
            workspace.stage("encoder", lambda: weights_of(self.train_encoder()))
        )
        encoder.eval()
        validation = self.validate(encoder, workspace)
        thresholds = {
            label: choose_threshold(*validation.column(self.space, label))
            for label in self.space.labels
        }

        temporal = {p: self.fit_procedure(p, encoder, workspace) for p in Procedure}
        return Fitted(encoder.cpu(), validation, thresholds, temporal)

    def space_of(self, procedure: Procedure) -> LabelSpace:
        return self.space.only(LABELS[procedure])

    def fit_procedure(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> dict[str, TemporalNetwork]:
        recipe, space = self.temporal_recipe, self.space_of(procedure)
        sequences = cache(lambda: self.sequences(procedure, encoder, workspace))

        def train(*, causal: bool) -> Tensors:
            return weights_of(
                fit_temporal(recipe, procedure, space, sequences(), self.seed, causal=causal)
            )

        networks = {}
        for role, causal in (("final", False), ("causal", True)):
            weights = workspace.stage(f"{procedure}-{role}", partial(train, causal=causal))
            networks[role] = recipe.network(procedure, len(self.space.labels), space, causal=causal)
            networks[role].eval().load_state_dict(weights)
        return networks
