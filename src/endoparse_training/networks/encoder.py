"""The frame encoder: a timm backbone with one head a label group."""

import timm
import torch
from torch import Tensor, nn

from endoparse.arrays import Floats
from endoparse.timeline.labels import REGIONS, SITES
from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.networks.label_graph import GraphClassifier, label_graph
from endoparse_training.targets import LabelSpace

_LOGIT_LIMIT = 8.0


class FrameEncoder(nn.Module):
    """Upper-GI sites go through GL-Net's graph classifier, other groups through linear heads.

    `targets`, of the training set, give the graph its edges.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, backbone: str, space: LabelSpace, targets: Floats, *, pretrained: bool = True
    ) -> None:
        super().__init__()
        self.backbone = timm.create_model(backbone, pretrained=pretrained, num_classes=0)
        config = getattr(self.backbone, "pretrained_cfg")  # noqa: B009
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(config[name]).view(3, 1, 1))

        is_site = [label in SITES or label in REGIONS for label in space.labels]
        if is_site != sorted(is_site):
            raise ValueError("upper-GI sites must come last in the label space")
        feature_size = getattr(self.backbone, "head_hidden_size")  # noqa: B009
        self.dropout = nn.Dropout(0.2)
        self.heads = nn.Linear(feature_size, is_site.count(False))
        self.sites: nn.Module = GraphClassifier(label_graph(targets[:, is_site]), feature_size)
        self.softmax = GroupSoftmax(space)

    def logits(self, pictures: Tensor) -> Tensor:
        """From uint8 RGB pictures, batch x height x width x 3."""
        pixels = (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std
        features = self.dropout(self.backbone(pixels))
        return torch.cat([self.heads(features), self.sites(features)], dim=1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and probabilities.

        The embedding is the heads' logits rather than the backbone's features, since logits mean
        the same in any encoder with these labels. That lets a temporal network learn from the
        errors of sibling encoders on pictures that they never saw.
        """
        logits = self.logits(pictures)
        return logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT) / 4, self.softmax(logits)

    def fold_graph(self) -> None:
        if isinstance(self.sites, GraphClassifier):
            self.sites = self.sites.folded()
