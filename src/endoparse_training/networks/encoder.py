"""The frame encoder: a timm backbone with a classification head for each group of labels."""

from dataclasses import replace

import timm
import torch
from torch import Tensor, nn

from endoparse.arrays import Floats
from endoparse.timeline.labels import REGIONS, SITES
from endoparse_training.errors import TrainingError
from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.networks.label_graph import GraphClassifier, label_graph
from endoparse_training.recipes import EncoderRecipe
from endoparse_training.targets import LabelSpace

LOGIT_LIMIT = 8.0
# Brings logits to about the size of a backbone's features.
LOGIT_SCALE = 4.0


class FrameEncoder(nn.Module):
    """Upper-GI sites may use GL-Net's graph classifier. All other labels use linear heads.

    `targets` are the training set's targets, from which the graph's edges are built.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: EncoderRecipe, space: LabelSpace, targets: Floats) -> None:
        super().__init__()
        self.recipe, self.space = recipe, space
        self.backbone = _backbone(recipe)
        config = getattr(self.backbone, "pretrained_cfg")  # noqa: B009
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(config[name]).view(3, 1, 1))

        is_site = [label in SITES or label in REGIONS for label in space.labels]
        if is_site != sorted(is_site):
            raise ValueError("upper-GI sites must come last in the label space")
        feature_size = getattr(self.backbone, "head_hidden_size")  # noqa: B009
        self.dropout = nn.Dropout(recipe.dropout)
        self.heads = nn.Linear(feature_size, is_site.count(False))
        self.sites: GraphClassifier | nn.Linear | None = None
        if any(is_site) and recipe.site_classifier == "graph":
            self.sites = GraphClassifier(label_graph(targets[:, is_site]), feature_size)
        elif any(is_site):
            self.sites = nn.Linear(feature_size, is_site.count(True))
        self.softmax = GroupSoftmax(space)

    @property
    def feature_size(self) -> int:
        """The number of backbone features in an embedding. The logits follow them."""
        return self.heads.in_features if self.recipe.embedding == "features" else 0

    @property
    def embedding_size(self) -> int:
        return self.feature_size + len(self.space.labels)

    def pixels(self, pictures: Tensor) -> Tensor:
        """The backbone's input, from uint8 RGB pictures, batch x height x width x 3."""
        # The cast comes first because TensorRT accepts uint8 only as the input of a Cast.
        return (pictures.float().permute(0, 3, 1, 2) - self.mean) / self.std

    def classify(self, features: Tensor) -> Tensor:
        features = self.dropout(features)
        return torch.cat([head(features) for head in (self.heads, self.sites) if head], dim=1)

    def embed(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and logits."""
        features = self.backbone(self.pixels(pictures))
        logits = self.classify(features)
        scaled = logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT) / LOGIT_SCALE
        return torch.cat([features, scaled], dim=1) if self.feature_size else scaled, logits

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and probabilities."""
        embeddings, logits = self.embed(pictures)
        return embeddings, self.softmax(logits)

    def logit_columns(self, labels: tuple[str, ...]) -> list[int]:
        """The position of each label's logit in an embedding."""
        return [self.feature_size + self.space.labels.index(label) for label in labels]

    def freeze(self) -> None:
        """Freeze the modules that the recipe names, including their batch statistics."""
        for name in self.recipe.frozen if self.recipe.fine_tune else ("",):
            self.backbone.get_submodule(name).requires_grad_(False).eval()

    @torch.no_grad()
    def set_constant(self, label: str, *, holds: bool) -> None:
        """Make the encoder give the same output for this label on every picture."""
        row = self.space.labels.index(label)
        self.heads.weight[row] = 0
        self.heads.bias[row] = LOGIT_LIMIT if holds else -LOGIT_LIMIT

    def fold_graph(self) -> None:
        if isinstance(self.sites, GraphClassifier):
            self.sites = self.sites.folded()


def check_backbone(recipe: EncoderRecipe) -> None:
    """Refuse a backbone, frozen module or input size that cannot work, without any download."""
    _backbone(replace(recipe, pretrained=False))


def _backbone(recipe: EncoderRecipe) -> nn.Module:
    try:
        backbone = timm.create_model(
            recipe.backbone,
            pretrained=recipe.pretrained,
            num_classes=0,
            global_pool="max" if recipe.pooling == "max" else None,
        )
        for name in recipe.frozen:
            backbone.get_submodule(name)
        with torch.no_grad():
            backbone.eval()(torch.zeros(1, 3, recipe.side_px, recipe.side_px))
    except (RuntimeError, OSError, ValueError, AssertionError, AttributeError) as error:
        cause = str(error).strip().partition("\n")[0]
        message = f"the backbone {recipe.backbone} cannot be used at {recipe.side_px} px: {cause}"
        raise TrainingError(message) from error
    return backbone
