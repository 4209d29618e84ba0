"""The frame encoder, which gives each picture an embedding, label probabilities and features."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.onnx import CUDA, TENSORRT, Network, installed_providers
from endoparse.settings import Device

# The allowed error, as a share of the largest output. A GPU adds floats in a different order.
_TOLERANCE = 0.01
# Every batch on a GPU is padded to this size, so that the same kernels compute every answer.
_GPU_BATCH_PICTURES = 16
# TF32 is turned off, so that the answers stay close to the CPU's.
_CUDA = {CUDA: {"use_tf32": "0"}}
_PROVIDERS = {"auto": _CUDA, "cuda": _CUDA, "tensorrt": {TENSORRT: {}, **_CUDA}}
_log = logging.getLogger(__name__)


class Encoded(NamedTuple):
    """A row for each picture. Probabilities are in the order of the manifest's `encoder.labels`."""

    embeddings: Floats
    probabilities: Floats
    # A summary of what the backbone saw, from which a label can be learned later. It has no
    # columns if the encoder has no such output.
    features: Floats

    @classmethod
    def from_outputs(
        cls, embeddings: Floats, probabilities: Floats, features: Floats | None = None
    ) -> "Encoded":
        """Features are rounded to the precision at which they are stored, so that analysing stored
        features gives the same report as analysing the video.
        """
        features = embeddings[:, :0] if features is None else features
        return cls(embeddings, probabilities, features.astype(np.float16).astype(np.float32))


class Encoder:
    """Runs the bundle's encoder in this process. It holds no state and is safe across threads."""

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        """Raises `ValueError` if the named GPU cannot be used. "auto" falls back to the CPU."""
        content = bundle.read(bundle.manifest.encoder.file)
        self._side_px = bundle.manifest.encoder.preprocessing.side_px
        # On a CPU one picture at a time is fastest, and keeps results independent of batching.
        self._network, self._batch_pictures = Network(content), 1
        if device == "cpu" or (device == "auto" and CUDA not in installed_providers()):
            return
        try:
            self._network = self._on_gpu(content, device)
            self._batch_pictures = _GPU_BATCH_PICTURES
        except ValueError as error:
            if device != "auto":
                raise
            _log.warning("%s, so the encoder runs on the CPU", error)

    def encode(self, pictures: Sequence[Image]) -> Encoded:
        return encode_in_batches(self._network, pictures, self._batch_pictures)

    def agrees_with(self, encode: Callable[[Image], Encoded]) -> bool:
        """Compare on noise pictures in two tints, which reveal swapped channels or batch rows."""
        limits = np.array([(256, 128, 64), (32, 96, 192)]).reshape(2, 1, 1, 3)
        shape = (2, self._side_px, self._side_px, 3)
        pictures = np.random.default_rng(0).integers(limits, size=shape).astype(np.uint8)
        return all(
            np.shape(theirs) == ours.shape
            and np.allclose(theirs, ours, rtol=0, atol=_TOLERANCE * np.abs(ours).max(initial=0))
            for theirs, ours in zip(encode(pictures), self.encode(list(pictures)), strict=True)
        )

    def _on_gpu(self, content: bytes, device: str) -> Network:
        providers, setting = _PROVIDERS[device], f"ENDOPARSE_ENCODER_DEVICE is {device}"
        wanted = next(iter(providers))
        if wanted not in installed_providers():
            raise ValueError(f"{setting}, which needs onnxruntime-gpu in place of onnxruntime")
        if wanted == TENSORRT:
            # TensorRT ignores `use_tf32`, and ONNX Runtime has no other option for it.
            os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
        try:
            network = Network(content, providers)
            is_there = network.provider == wanted
            agrees = is_there and self.agrees_with(
                lambda pictures: encode_in_batches(network, list(pictures), _GPU_BATCH_PICTURES)
            )
        except Exception as error:
            # ONNX Runtime's errors have no common base class.
            raise ValueError(
                f"{setting}, but the encoder fails there: {str(error)[:200]}"
            ) from error
        if not is_there:
            raise ValueError(f"{setting}, but ONNX Runtime finds no GPU or no libraries for it")
        if not agrees:
            raise ValueError(f"{setting}, but the GPU's answers differ from the CPU's")
        return network


def encode_in_batches(network: Network, pictures: Sequence[Image], size: int) -> Encoded:
    """The last batch is padded with copies of the last picture, whose answers are dropped."""
    padded = [*pictures] + [pictures[-1]] * (-len(pictures) % size)
    outputs = [name for name in Encoded._fields if name in network.output_names]
    rows = [
        network.run({"pictures": np.stack(padded[at : at + size])}, *outputs)
        for at in range(0, len(padded), size)
    ]
    columns = (np.concatenate(column)[: len(pictures)] for column in zip(*rows, strict=True))
    return Encoded.from_outputs(*columns)
