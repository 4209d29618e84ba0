"""The steps that every bundle goes through: fit on training data, calibrate, then ship."""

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
from endoparse_training.data.names import is_own
from endoparse_training.evaluation.gate import Results
from endoparse_training.fitting.loading import best_device, seed_torch
from endoparse_training.fitting.temporal import (
    LabelledSequence,
    TemporalPair,
    fit_temporal,
    temporal_pair,
)
from endoparse_training.methods import SAMPLE_RATE_HZ, Architecture, Method
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.per_frame import within_reach
from endoparse_training.targets import Columns, LabelSpace
from endoparse_training.workspace import Workspace, checksum_of_weights


class HeldOut(NamedTuple):
    """An encoder's answers on pictures that it was not trained on."""

    truth: Columns
    probabilities: Columns

    def column(self, label: str) -> tuple[Floats, Floats]:
        """The label's targets and probabilities."""
        return scored_targets(label, self.truth), self.probabilities[label]

    def threshold(self, label: str, *, is_filled_in: bool) -> float:
        best = choose_threshold(*self.column(label))
        return within_reach(best) if is_filled_in else best


@dataclass(frozen=True)
class Fitted:
    encoder: FrameEncoder
    validation: HeldOut
    thresholds: dict[str, float]
    temporal: dict[Procedure, TemporalPair]

    def validation_lines(self) -> Iterator[str]:
        for label, threshold in self.thresholds.items():
            targets, probabilities = self.validation.column(label)
            if scores := score(targets, probabilities, probabilities > threshold):
                yield (
                    f"{label:22} AUC {scores.auc:.3f}  sensitivity {scores.sensitivity:.3f}  "
                    f"specificity {scores.specificity:.3f}  at {threshold:.3f}, "
                    f"on {scores.positives} held-out positives"
                )


class Provenance(NamedTuple):
    """What a bundle says of itself, under the manifest's names."""

    validation: str
    terms_of_use: str
    limits: tuple[str, ...]
    training_data: tuple[DataSource, ...]


class Recipe(ABC):
    name: str
    method: Method
    procedures: tuple[Procedure, ...] = tuple(Procedure)
    # Every label that the recipe knows of, and how many training examples it has.
    training_examples: Mapping[str, int]
    space: LabelSpace
    sample_rate_hz: float = SAMPLE_RATE_HZ
    seed: int = 0

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @abstractmethod
    def train_encoder(self) -> tuple[FrameEncoder, dict[Procedure, TemporalPair]]:
        """The encoder, and any temporal networks that were trained together with it."""

    @abstractmethod
    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> HeldOut: ...

    @abstractmethod
    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        """What the procedure's temporal networks learn from."""

    @abstractmethod
    def test(self, bundle: Bundle) -> Results:
        """Run the exported bundle on the test split, which nothing else may read."""

    @abstractmethod
    def example_pictures(self) -> Image:
        """A few of the encoder's inputs, to check the exports with."""

    @abstractmethod
    def provenance(self) -> Provenance: ...

    def evidence(self, label: str, results: Results) -> Evidence:
        return results.evidence(label, self.training_examples[label])

    def is_from_single_frames(self, label: str) -> bool:
        """Whether the encoder must answer for it, the temporal networks having had no example."""
        return False

    def inputs(self) -> object:
        """All else that the result depends on. Work is reused only while this stays the same."""
        return self.name

    def fit(self) -> Fitted:
        encoder, temporal = self.train_encoder()
        encoder.to(best_device())
        if not self.is_trained(UPPER_TRACT):
            encoder.fix(UPPER_TRACT, holds=self.procedures == (Procedure.EGD,))
        workspace = self.workspace.within(
            "encoded", self.inputs(), self.method.encoder, self.seed, checksum_of_weights(encoder)
        )
        validation = self.validate(encoder, workspace)
        thresholds = {
            label: validation.threshold(label, is_filled_in=self.is_from_single_frames(label))
            for label in self.space.labels
            if self.is_trained(label)
        }
        for procedure in self.procedures:
            if procedure not in temporal:
                temporal[procedure] = self._fit_temporal(procedure, encoder, workspace)
        return Fitted(encoder, validation, thresholds, temporal)

    def is_trained(self, label: str) -> bool:
        return self.training_examples.get(label, 0) >= MIN_TRAINING_EXAMPLES

    def space_of(self, procedure: Procedure) -> LabelSpace:
        return self.space.only([*LABELS[procedure], *filter(is_own, self.space.labels)])

    def untrained_temporal(self, procedure: Procedure, encoder: FrameEncoder) -> TemporalPair:
        seed_torch(self.seed)
        recipe = self.method.temporal
        architecture = recipe.architecture_for(procedure)
        return temporal_pair(architecture, recipe, encoder, self.space_of(procedure))

    def _fit_temporal(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> TemporalPair:
        recipe, pair = self.method.temporal, self.untrained_temporal(procedure, encoder)
        if recipe.architecture is Architecture.PER_FRAME:
            return pair
        sequences = cache(lambda: self.sequences(procedure, encoder, workspace))
        for network in dict.fromkeys(pair):
            stage = workspace.within(procedure, self.method, network.causal)
            fit_temporal(network, recipe, self.space_of(procedure), sequences, stage, self.seed)
        return pair
