"""Loads a bundle's ONNX encoder into PyTorch, for further training or for activation maps."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from endoparse.arrays import Image
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse_training.bundles.kept_labels import KEPT_PREFIX
from endoparse_training.bundles.onnx_export import HALVED_SUFFIX, TOLERANCE
from endoparse_training.errors import TrainingError
from endoparse_training.fitting.encoding import encode
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.recipes import CPU, EncoderRecipe
from endoparse_training.targets import LabelSpace


def with_bundle_backbone(recipe: EncoderRecipe, bundle: Bundle) -> EncoderRecipe:
    spec, settings = bundle.manifest.encoder, bundle.manifest.recipe.get("encoder")
    pools_max = isinstance(settings, dict) and settings.get("pooling") == "max"
    return replace(
        recipe,
        backbone=spec.backbone,
        pretrained=False,
        side_px=spec.preprocessing.side_px,
        pooling="max" if pools_max else "default",
        frozen=recipe.frozen if recipe.backbone == spec.backbone else (),
    )


@torch.no_grad()
def restore_encoder(bundle: Bundle, pictures: Image) -> FrameEncoder:
    """`pictures` are a few dozen real inputs, used for batch statistics and to check the result."""
    spec = bundle.manifest.encoder
    recipe = replace(with_bundle_backbone(CPU.encoder, bundle), site_classifier="linear")
    space = LabelSpace(spec.kept.trained_groups if spec.kept else spec.groups)
    encoder = FrameEncoder(recipe, space, np.zeros((0, len(space.labels)), np.float32)).eval()
    graph = onnx.load_from_string(bundle.read(spec.file)).graph
    weights = {
        each.name.removesuffix(HALVED_SUFFIX): torch.tensor(numpy_helper.to_array(each)).float()
        for each in graph.initializer
    }
    # The exporter stores equal weights once.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    encoder.load_state_dict(weights, strict=False)

    named = encoder.state_dict()
    own_nodes = (node for node in graph.node if not node.output[0].startswith(KEPT_PREFIX))
    convolutions = [node.input[1:] for node in own_nodes if node.op_type == "Conv"]
    if folded := [[weights[n] for n in names] for names in convolutions if names[0] not in named]:
        _unfold_batch_norms(encoder, folded, pictures)
    expected = LabelSpace(spec.groups).columns(Encoder(bundle).encode(list(pictures)).probabilities)
    actual = space.columns(encode(encoder, pictures).probabilities)
    own_labels = actual.keys() - set(spec.kept.labels if spec.kept else ())
    if any(np.abs(actual[label] - expected[label]).max() > TOLERANCE for label in own_labels):
        raise TrainingError(f"the encoder of {bundle.folder} cannot be rebuilt in PyTorch")
    return encoder


@torch.no_grad()
def copy_parent_weights(encoder: FrameEncoder, parent: FrameEncoder) -> None:
    """Copy the parent's backbone, and its linear heads for the labels that both encoders have."""
    encoder.backbone.load_state_dict(parent.backbone.state_dict())
    parent_rows = _linear_rows(parent)
    for label, (head, row) in _linear_rows(encoder).items():
        if label in parent_rows:
            source, source_row = parent_rows[label]
            head.weight[row], head.bias[row] = source.weight[source_row], source.bias[source_row]


def _linear_rows(encoder: FrameEncoder) -> dict[str, tuple[nn.Linear, int]]:
    heads = [head for head in (encoder.heads, encoder.sites) if isinstance(head, nn.Linear)]
    rows = [(head, row) for head in heads for row in range(head.out_features)]
    return dict(zip(encoder.space.labels, rows, strict=False))


def _unfold_batch_norms(encoder: FrameEncoder, folded: list[list[Tensor]], pictures: Image) -> None:
    """Load weights whose batch normalisation was folded into the convolutions, as shipped.

    Each convolution keeps its folded weights. Each normalisation gets the statistics of `pictures`,
    and a scale and shift that cancel them. It then changes no output but can be trained again.
    """
    layers = [m for m in encoder.backbone.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    pairs = [(conv, norm) for conv, norm in pairwise(layers) if isinstance(norm, nn.BatchNorm2d)]

    def measure(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_((variance + norm.eps).sqrt())
        norm.bias.add_(mean)

    for (conv, norm), (weight, bias) in zip(pairs, folded, strict=False):
        conv.weight.copy_(weight)
        norm.bias.copy_(bias)
    hooks = [norm.register_forward_pre_hook(measure) for _, norm in pairs]
    encoder(torch.from_numpy(pictures))
    for hook in hooks:
        hook.remove()
