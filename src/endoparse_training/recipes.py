"""Every training setting, and the named recipes. `docs/reference/papers.md` explains the values."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, field, replace
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from endoparse.timeline.labels import Procedure
from endoparse_training.errors import TrainingError

SAMPLE_RATE_HZ = 5

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_Share = Annotated[float, Field(ge=0, lt=1)]


class Architecture(StrEnum):
    MS_TCN = "ms-tcn"
    ASFORMER = "asformer"
    # Keeps its state through the whole procedure.
    LSTM = "lstm"
    # GL-Net's LSTM, which starts from an empty state and reads the last few samples for each
    # output.
    CLIP_LSTM = "clip-lstm"
    PER_FRAME = "per-frame"


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Schedule:
    """How long a network is trained, and how fast."""

    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    epochs: PositiveInt = 1
    # If set, the total number of steps. The epochs are then scaled to fit.
    steps: PositiveInt | None = None
    decay: Literal["one-cycle", "tenfold-drops", "none"] = "one-cycle"
    drop_every_epochs: PositiveInt = 10

    def total_steps(self, batches_per_epoch: float) -> int:
        return self.steps or self.epochs * math.ceil(batches_per_epoch)

    def rate_factor(self, step: int, total_steps: int) -> float:
        """What the learning rate is multiplied by at this step."""
        if self.decay == "tenfold-drops":
            return 0.1 ** (step * self.epochs // total_steps // self.drop_every_epochs)
        if self.decay == "none":
            return 1.0
        progress, warm_up = (step + 0.5) / total_steps, 0.1
        if progress < warm_up:
            return 1 - 0.48 * (1 + math.cos(math.pi * progress / warm_up))
        return 0.5 * (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up)))


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class EncoderRecipe(Schedule):
    backbone: str
    pretrained: bool = True
    side_px: Annotated[int, Field(ge=32)] = 224
    pooling: Literal["default", "max"] = "default"
    site_classifier: Literal["graph", "linear"] = "graph"
    # What the temporal network reads. Logits mean the same in every encoder with the same labels,
    # which `simulation.cross_fit` depends on.
    embedding: Literal["logits", "features"] = "logits"
    frames: Literal["clear", "key", "random"] = "clear"
    augmentation: Literal["camera", "flip"] = "camera"
    batch_size: Annotated[int, Field(ge=2)]
    # False freezes the whole backbone and trains only the heads.
    fine_tune: bool = True
    # Names of backbone modules that keep their pretrained weights. The early modules process the
    # most pixels, so freezing them halves the cost of a step on a CPU.
    frozen: tuple[str, ...] = ()
    dropout: _Share = 0.0
    label_smoothing: _Share = 0.0


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class TemporalRecipe(Schedule):
    # None chooses an MS-TCN for colonoscopy and an LSTM for EGD.
    architecture: Architecture | None = None
    stages: PositiveInt = 2
    layers: Annotated[int, Field(ge=1, le=15)] = 7
    channels: Annotated[int, Field(ge=2)] = 32
    lstm_size: PositiveInt = 48
    # Each step trains on windows of one of these lengths, which prepares the network for videos
    # that start mid-procedure. If this is empty, each step trains on one whole procedure.
    window_samples: tuple[PositiveInt, ...] = ()
    batch_samples: PositiveInt = 6144
    smoothing_weight: NonNegativeFloat = 0.15
    # The weight in the loss of each label's group. The default weight is 1.
    label_weights: dict[str, PositiveFloat] = field(default_factory=dict)
    # The size of a random offset to each window's embeddings. It imitates another endoscope or
    # patient.
    embedding_shift: NonNegativeFloat = 0.0
    clip_samples: Annotated[int, Field(ge=2)] = 10
    batch_clips: PositiveInt = 8
    # While a clip LSTM is trained, the encoder learns too, at this share of the rate.
    encoder_rate_share: NonNegativeFloat = 0.1

    def clip_batches_in(self, samples: int) -> float:
        return samples / self.clip_samples / self.batch_clips

    def architecture_for(self, procedure: Procedure) -> Architecture:
        usual = Architecture.LSTM if procedure is Procedure.EGD else Architecture.MS_TCN
        return self.architecture or usual


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class SimulationRecipe:
    """Settings for simulating procedures, which is done when there are no training videos."""

    procedures: PositiveInt = 200
    folds: Annotated[int, Field(ge=2)] = 2
    # The training steps of each fold's encoder, as a share of the main encoder's steps.
    sibling_share: PositiveFloat = 1 / 3


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Recipe:
    encoder: EncoderRecipe
    temporal: TemporalRecipe
    simulation: SimulationRecipe = field(default_factory=SimulationRecipe)

    def with_settings(self, assignments: Iterable[str]) -> "Recipe":
        """A copy with each `section.name=value` applied. A value is JSON or plain text."""
        settings = asdict(self)
        given: dict[str, dict[str, object]] = {section: {} for section in settings}
        for assignment in assignments:
            key, _, text = assignment.partition("=")
            section, _, name = key.strip().partition(".")
            if name not in settings.get(section, ()):
                raise TrainingError(f"there is no setting {key}; see docs/guides/training.md")
            given[section][name] = text
            with suppress(ValueError):
                given[section][name] = json.loads(text)
        if given["encoder"].get("backbone", self.encoder.backbone) != self.encoder.backbone:
            # The recipe's frozen modules do not exist in another backbone.
            given["encoder"].setdefault("frozen", ())
        for section, values in given.items():
            if "epochs" in values:
                # Clear the recipe's `steps`, which would override the requested epochs.
                values.setdefault("steps", None)
            settings[section] |= values
        try:
            return TypeAdapter(Recipe).validate_python(settings)
        except ValidationError as error:
            first = error.errors()[0]
            raise TrainingError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


CPU = Recipe(
    encoder=EncoderRecipe(
        backbone="mobilenetv3_large_100.ra_in1k",
        side_px=192,
        steps=1500,
        batch_size=32,
        learning_rate=8e-4,
        weight_decay=0.05,
        frozen=("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2"),
        dropout=0.2,
        label_smoothing=0.002,
    ),
    temporal=TemporalRecipe(
        steps=1200,
        learning_rate=3e-3,
        weight_decay=0.02,
        window_samples=(12, 48, 192, 384, 384, 768),
        embedding_shift=0.12,
    ),
)

_RESNET_50 = "resnet50.a1_in1k"
_CONVNEXT_BASE = "convnext_base.fb_in22k_ft_in1k"


def _colonoscopy_paper(backbone: str, architecture: Architecture) -> Recipe:
    return Recipe(
        encoder=EncoderRecipe(
            backbone=backbone,
            embedding="features",
            frames="key",
            batch_size=64,
            optimizer="adam",
            learning_rate=1e-4,
            steps=20_000,
        ),
        temporal=TemporalRecipe(
            architecture=architecture,
            layers=13 if architecture is Architecture.MS_TCN else 9,
            channels=64,
            optimizer="adam",
            learning_rate=5e-4,
            epochs=50,
            decay="none",
        ),
    )


_GL_NET = Recipe(
    encoder=EncoderRecipe(
        backbone=_RESNET_50,
        pooling="max",
        embedding="features",
        augmentation="flip",
        batch_size=16,
        optimizer="sgd",
        learning_rate=0.01,
        weight_decay=5e-3,
        epochs=40,
        decay="tenfold-drops",
    ),
    temporal=TemporalRecipe(
        architecture=Architecture.CLIP_LSTM,
        lstm_size=512,
        smoothing_weight=0,
        optimizer="sgd",
        learning_rate=1e-3,
        weight_decay=1e-2,
        epochs=100,
        decay="tenfold-drops",
        drop_every_epochs=5,
    ),
)
_RESNET_GCN = replace(
    _GL_NET, temporal=replace(_GL_NET.temporal, architecture=Architecture.PER_FRAME)
)

RECIPES = {
    "cpu": CPU,
    "resnet50-mstcn": _colonoscopy_paper(_RESNET_50, Architecture.MS_TCN),
    "resnet50-asformer": _colonoscopy_paper(_RESNET_50, Architecture.ASFORMER),
    "convnext-mstcn": _colonoscopy_paper(_CONVNEXT_BASE, Architecture.MS_TCN),
    "convnext-asformer": _colonoscopy_paper(_CONVNEXT_BASE, Architecture.ASFORMER),
    "resnet": replace(_RESNET_GCN, encoder=replace(_GL_NET.encoder, site_classifier="linear")),
    "resnet-gcn": _RESNET_GCN,
    "gl-net": _GL_NET,
}
