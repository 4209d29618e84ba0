"""The frame encoder: pictures in; an embedding and label probabilities for each, out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.onnx import Network


class Encoded(NamedTuple):
    """One row a picture. Probabilities are in the order of the manifest's `encoder.labels`."""

    embeddings: Floats
    probabilities: Floats


class Encoder:
    """Runs the bundle's encoder in this process. It holds no state and is safe across threads."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = Network(bundle.read(bundle.manifest.encoder.file))

    def encode(self, pictures: Sequence[Image]) -> Encoded:
        # One at a time is the fastest on a CPU, as it stays in cache, and makes batching moot.
        rows = [
            self._network.run({"pictures": picture[None]}, "embeddings", "probabilities")
            for picture in pictures
        ]
        return Encoded(*(np.concatenate(column) for column in zip(*rows, strict=True)))
