"""The steps that every bundle goes through: train the encoder, set thresholds, train the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.evidence import MIN_TRAINING_EXAMPLES, Evidence
from endoparse.models.manifest import DataSource
from endoparse.timeline.labels import LABELS, UPPER_TRACT, Procedure
from endoparse_training.bundles.thresholds import choose_threshold, score, scored_targets
from endoparse_training.data.names import is_custom
from endoparse_training.evaluation.evidence import Results
from endoparse_training.fitting.loading import best_device, seed_torch
from endoparse_training.fitting.temporal import (
    LabelledSequence,
    TemporalPair,
    fit_temporal,
    temporal_pair,
)
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.per_frame import clamp_threshold
from endoparse_training.recipes import SAMPLE_RATE_HZ, Architecture, Recipe
from endoparse_training.targets import Columns, LabelSpace
from endoparse_training.workspace import Workspace, weights_checksum

EXAMPLE_PICTURES = 48


class ValidationPredictions(NamedTuple):
    """An encoder's predictions on pictures that it was not trained on."""

    truth: Columns
    probabilities: Columns

    def column(self, label: str) -> tuple[Floats, Floats]:
        """The label's targets and probabilities."""
        return scored_targets(label, self.truth), self.probabilities[label]

    def threshold(self, label: str, *, uses_fallback: bool) -> float:
        best = choose_threshold(*self.column(label))
        return clamp_threshold(best) if uses_fallback else best


@dataclass(frozen=True)
class FittedNetworks:
    encoder: FrameEncoder
    validation: ValidationPredictions
    thresholds: dict[str, float]
    temporal: dict[Procedure, TemporalPair]

    def format_validation_scores(self) -> Iterator[str]:
        for label, threshold in self.thresholds.items():
            targets, probabilities = self.validation.column(label)
            if scores := score(targets, probabilities, probabilities > threshold):
                yield (
                    f"{label:22} AUC {scores.auc:.3f}  sensitivity {scores.sensitivity:.3f}  "
                    f"specificity {scores.specificity:.3f}  at {threshold:.3f}, "
                    f"on {scores.positives} held-out positives"
                )


class Provenance(NamedTuple):
    """The manifest's fields that describe a bundle's origin and limits."""

    validation: str
    terms_of_use: str
    limits: tuple[str, ...]
    training_data: tuple[DataSource, ...]


class Trainer(ABC):
    """Trains the networks of one bundle. A subclass supplies the data."""

    name: str
    recipe: Recipe
    procedures: tuple[Procedure, ...] = tuple(Procedure)
    # The number of training examples of each label, including labels with too few to train.
    training_examples: Mapping[str, int]
    space: LabelSpace
    # The custom labels that are episodes. The other custom labels are landmarks.
    episodes: tuple[str, ...] = ()
    # The bundle that training starts from, and the labels that are taken from it unchanged.
    parent: Bundle | None = None
    kept_labels: tuple[str, ...] = ()
    sample_rate_hz: float = SAMPLE_RATE_HZ
    seed: int = 0

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @abstractmethod
    def train_encoder(self) -> tuple[FrameEncoder, dict[Procedure, TemporalPair]]:
        """The encoder, and any temporal networks that were trained together with it."""

    @abstractmethod
    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> ValidationPredictions: ...

    @abstractmethod
    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        """The training sequences for the procedure's temporal networks."""

    @abstractmethod
    def test(self, bundle: Bundle) -> Results:
        """Run the exported bundle on the test split, which nothing else may read."""

    @abstractmethod
    def example_pictures(self, count: int = EXAMPLE_PICTURES) -> Image:
        """Inputs like those that the encoder was trained on, to make and check the exports with."""

    @abstractmethod
    def provenance(self) -> Provenance: ...

    def evidence(self, label: str, results: Results) -> Evidence:
        return results.evidence(label, self.training_examples[label])

    def is_from_single_frames(self, label: str) -> bool:
        """Whether reports must use the encoder's output, as no training video has the label."""
        return False

    def cache_key(self) -> object:
        """Identifies the training data. Cached work is reused only while this value is the same."""
        return self.name

    def fit(self) -> FittedNetworks:
        encoder, temporal = self.train_encoder()
        encoder.to(best_device())
        if not self.is_trained(UPPER_TRACT):
            encoder.set_constant(UPPER_TRACT, holds=self.procedures == (Procedure.EGD,))
        workspace = self.workspace.subfolder(
            "encoded", self.cache_key(), self.recipe.encoder, self.seed, weights_checksum(encoder)
        )
        validation = self.validate(encoder, workspace)
        thresholds = {
            label: validation.threshold(label, uses_fallback=self.is_from_single_frames(label))
            for label in self.space.labels
            if self.is_trained(label)
        }
        for procedure in self.procedures:
            if procedure not in temporal:
                temporal[procedure] = self._fit_temporal(procedure, encoder, workspace)
        return FittedNetworks(encoder, validation, thresholds, temporal)

    def is_trained(self, label: str) -> bool:
        return self.training_examples.get(label, 0) >= MIN_TRAINING_EXAMPLES

    def label_space_for(self, procedure: Procedure) -> LabelSpace:
        return self.space.only([*LABELS[procedure], *filter(is_custom, self.space.labels)])

    def untrained_temporal(self, procedure: Procedure, encoder: FrameEncoder) -> TemporalPair:
        seed_torch(self.seed)
        settings = self.recipe.temporal
        architecture = settings.architecture_for(procedure)
        return temporal_pair(architecture, settings, encoder, self.label_space_for(procedure))

    def _fit_temporal(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> TemporalPair:
        settings, pair = self.recipe.temporal, self.untrained_temporal(procedure, encoder)
        if settings.architecture is Architecture.PER_FRAME:
            return pair
        sequences = cache(lambda: self.sequences(procedure, encoder, workspace))
        for network in dict.fromkeys(pair):
            stage = workspace.subfolder(procedure, self.recipe, self.episodes, network.causal)
            fit_temporal(
                network, settings, self.label_space_for(procedure), sequences, stage, self.seed
            )
        return pair
