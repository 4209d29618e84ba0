"""`manifest.json`: everything about a bundle but its weights."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from endoparse.models.cecum_head import CecumHead
from endoparse.models.evidence import Evidence, Share, earned_kind
from endoparse.record import Record, optional
from endoparse.timeline.labels import (
    BUILT_IN,
    CECUM,
    OUTSIDE,
    UNINFORMATIVE,
    UPPER_TRACT,
    Kind,
    LabelType,
    Procedure,
)


class ModelFile(Record):
    # A relative path. The pattern keeps it within the bundle's folder.
    path: Annotated[str, Field(pattern=r"^([\w-]+/)?[\w-]+\.onnx$")]
    sha256: str


class Preprocessing(Record):
    """What the encoder is fed. Normalisation is inside its graph."""

    side_px: PositiveInt
    crop: Literal["endoscope_picture"] = "endoscope_picture"
    pixels: Literal["uint8_rgb_nhwc"] = "uint8_rgb_nhwc"


class KeptLabels(Record):
    """What an encoder takes from the encoder of a parent bundle, which it contains."""

    labels: tuple[str, ...]
    # The groups of the part that was trained.
    trained_groups: tuple[tuple[str, ...], ...]


class EncoderSpec(Record):
    file: ModelFile
    backbone: str
    preprocessing: Preprocessing
    # The labels within a group exclude each other. Outputs are in this order.
    groups: tuple[tuple[str, ...], ...]
    embedding_size: PositiveInt
    # The size of the `features` output. An encoder from release 0.4.0 or earlier has none.
    feature_size: NonNegativeInt = Field(default=0, exclude_if=lambda size: not size)
    kept: KeptLabels | None = optional()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for group in self.groups for label in group)


class TemporalSpec(Record):
    architecture: str
    labels: tuple[str, ...]
    final: ModelFile
    causal: ModelFile
    # Set if each answer depends only on this many samples, ending with its own.
    window_samples: PositiveInt | None = optional()


class LabelSpec(Record):
    kind: Kind
    # The threshold on the encoder's probability for a single frame. An absent label has none.
    threshold: Share | None
    evidence: Evidence
    # Only a custom label states its type. The default is a landmark.
    type: LabelType | None = optional()


class DataSource(Record):
    name: str
    licence: str
    training_examples: int


class Manifest(Record):
    format_version: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    # One or two sentences, printed in every report, on what the bundle was tested on.
    validation: str
    terms_of_use: str
    limits: tuple[str, ...]
    training_data: tuple[DataSource, ...]
    recipe: dict[str, JsonValue]
    sample_rate_hz: PositiveFloat
    encoder: EncoderSpec
    temporal: dict[Procedure, TemporalSpec]
    labels: dict[str, LabelSpec]
    # Set on an adapted bundle. It takes the place of what the networks say about the cecum.
    cecum_head: CecumHead | None = optional()
    # The served names of earlier bundles that give exactly the same embeddings and probabilities.
    # This bundle finishes the runs that they started.
    supersedes: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @property
    def files(self) -> list[ModelFile]:
        pairs = [(spec.final, spec.causal) for spec in self.temporal.values()]
        return [self.encoder.file, *(file for pair in pairs for file in pair)]

    @property
    def thresholds(self) -> dict[str, float]:
        specs = self.labels.items()
        return {label: spec.threshold for label, spec in specs if spec.threshold is not None}

    @property
    def custom_types(self) -> dict[str, LabelType]:
        return {label: spec.type for label, spec in self.labels.items() if spec.type}

    def kinds(self, procedure: Procedure) -> dict[str, Kind]:
        """The kind of each label that the bundle can find in this procedure."""
        adapted = [CECUM] if self.head_for(procedure) else []
        labels = (*self.temporal[procedure].labels, *adapted)
        return {label: self.labels[label].kind for label in labels}

    def head_for(self, procedure: Procedure) -> CecumHead | None:
        return self.cecum_head if procedure is Procedure.COLONOSCOPY else None

    @model_validator(mode="after")
    def _kinds_are_earned(self) -> Self:
        for label, spec in self.labels.items():
            earned = earned_kind(label, spec.evidence)
            if spec.kind is not earned:
                raise ValueError(f"{label} is marked {spec.kind} but its scores earn {earned}")
        return self

    @model_validator(mode="after")
    def _only_custom_labels_have_types(self) -> Self:
        for label in self.custom_types:
            if label in BUILT_IN:
                raise ValueError(f"{label} is a built-in label, so its type cannot be set")
        return self

    @model_validator(mode="after")
    def _head_fits_features(self) -> Self:
        head, size = self.cecum_head, self.encoder.feature_size
        if head and not (0 < len(head.weights) == size and Procedure.COLONOSCOPY in self.temporal):
            raise ValueError("the cecum head needs a colonoscopy model, and a weight per feature")
        return self

    @model_validator(mode="after")
    def _networks_and_labels_agree(self) -> Self:
        trained = {label for label, spec in self.labels.items() if spec.kind is not Kind.ABSENT}
        # A bundle trained on one tract has `upper_tract` too, and always predicts that tract.
        outputs = set(self.encoder.labels) | ({CECUM} if self.cecum_head else set())
        if outputs != trained | {UPPER_TRACT} or trained != set(self.thresholds):
            raise ValueError("the encoder's outputs, the trained labels and the thresholds differ")
        for procedure, spec in self.temporal.items():
            if not {OUTSIDE, UNINFORMATIVE} <= set(spec.labels) <= trained:
                raise ValueError(
                    f"{procedure} needs {OUTSIDE} and {UNINFORMATIVE}, and only trained labels"
                )
        return self
