"""Class-activation maps: where in a picture the encoder finds a label."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np
import torch

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse.timeline.labels import CECUM, OUTSIDE, UNINFORMATIVE, Procedure
from endoparse_training.bundles.restore import restore_encoder
from endoparse_training.data.dataset import Dataset
from endoparse_training.errors import TrainingError
from endoparse_training.networks.encoder import FrameEncoder

_PICTURES_PER_LABEL = 3
_MAX_OUTSIDE_PROBABILITY = 0.1


def activation_map(encoder: FrameEncoder, picture: Image, label: str) -> Floats:
    """The sum of the last feature maps, each weighted by what it adds to the label's logit.

    With a linear head, the weights are the head's own, as in the GL-Net paper. They are taken from
    the gradient so that backbones with further layers after pooling work too.
    """
    backbone = encoder.backbone
    features = backbone.forward_features(encoder.pixels(torch.from_numpy(picture[None])))  # type: ignore[operator]
    if features.ndim != 4 or features.shape[2] != features.shape[3]:
        raise TrainingError("activation maps need a convolutional backbone")
    logits = encoder.classify(backbone.forward_head(features))  # type: ignore[operator]
    (gradient,) = torch.autograd.grad(logits[0, encoder.space.labels.index(label)], features)
    weighted = gradient.sum(dim=(2, 3), keepdim=True) * features
    return np.asarray(weighted.sum(dim=1)[0].detach(), np.float32)


def draw_maps(bundle: Bundle, procedure: Procedure, dataset: Dataset) -> dict[str, list[bytes]]:
    """For each label, JPEGs of its first few annotated pictures, each beside its map."""
    # Only the outputs of the bundle's own encoder can be traced back in PyTorch.
    kept, head = bundle.manifest.encoder.kept, bundle.manifest.cecum_head
    left_out = (OUTSIDE, UNINFORMATIVE, *(kept.labels if kept else ()), *([CECUM] if head else ()))
    labels = [label for label in bundle.temporal(procedure).labels if label not in left_out]
    encoder, outside = Encoder(bundle), bundle.manifest.encoder.labels.index(OUTSIDE)

    def is_safe(picture: Image) -> bool:
        return bool(encoder.encode([picture]).probabilities[0, outside] < _MAX_OUTSIDE_PROBABILITY)

    pictures = {
        label: list(islice(filter(is_safe, _showing(label, dataset, bundle)), _PICTURES_PER_LABEL))
        for label in labels
    }
    if not (every := [picture for each in pictures.values() for picture in each]):
        return {}
    network = restore_encoder(bundle, np.stack(every))
    return {
        label: [_beside_map(picture, activation_map(network, picture, label)) for picture in each]
        for label, each in pictures.items()
        if each
    }


def _showing(label: str, dataset: Dataset, bundle: Bundle) -> Iterator[Image]:
    rate_hz, side_px = bundle.manifest.sample_rate_hz, bundle.manifest.encoder.preprocessing.side_px
    yield from (still.read_picture(side_px) for still in dataset.stills if still.truth.get(label))
    for video in dataset.videos:
        for span in video.spans_for(label)[:1]:
            middle = int(sum(span) / 2 * rate_hz)
            for sample in islice(video.frame_source.samples(rate_hz, side_px, middle), 1):
                if sample.picture is not None:
                    yield sample.picture


def _beside_map(picture: Image, activations: Floats) -> bytes:
    shown = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), (224, 224))
    heat = cv2.resize(activations, (224, 224), interpolation=cv2.INTER_CUBIC).clip(min=0)
    levels = np.asarray(255 * heat / max(heat.max(), 1e-6), np.uint8)
    overlaid = cv2.addWeighted(
        shown, 0.45, cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), 0.55, 0
    )
    return cv2.imencode(".jpg", np.hstack([shown, overlaid]))[1].tobytes()
