"""Runs each network of the bundle in the given folder, and prints what is wrong, if anything.

The report service runs this as a process, so that a network that crashes or hangs harms no one.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from endoparse.arrays import Floats
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.encoder import encode_in_batches
from endoparse.models.manifest import ModelFile
from endoparse.models.onnx import Network
from endoparse.models.temporal import CausalNetwork, FinalNetwork

_PICTURES = 3
# A short and a longer recording, as a graph may have been exported for one length alone.
_LENGTHS_SAMPLES = (1, 40)


class _FaultError(Exception):
    pass


def try_networks(bundle: Bundle) -> None:
    spec = bundle.manifest.encoder
    side_px = spec.preprocessing.side_px
    with _blaming(spec.file):
        shape = (_PICTURES, side_px, side_px, 3)
        pictures = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
        # In one batch, as Triton runs it.
        encoded = encode_in_batches(Network(bundle.read(spec.file)), list(pictures), _PICTURES)
        _check("embeddings", encoded.embeddings, _PICTURES, spec.embedding_size)
        _check("probabilities", encoded.probabilities, _PICTURES, len(spec.labels))
        _check("features", encoded.features, _PICTURES, spec.feature_size)
    for procedure, temporal in bundle.manifest.temporal.items():
        for length in _LENGTHS_SAMPLES:
            embeddings = np.resize(encoded.embeddings, (length, spec.embedding_size))
            with _blaming(temporal.causal):
                causal = CausalNetwork(bundle, procedure)
                _, found = causal.advance(causal.initial_state(), embeddings)
                _check("probabilities", found, length, len(temporal.labels))
            with _blaming(temporal.final):
                found = FinalNetwork(bundle, procedure).run(embeddings)
                _check("probabilities", found, length, len(temporal.labels))


def _check(name: str, output: Floats, *shape: int) -> None:
    if output.shape != shape:
        raise ValueError(f"its {name} have the shape {output.shape}; the manifest implies {shape}")
    if output.dtype != np.float32 or not np.isfinite(output).all():
        raise ValueError(f"its {name} are not finite 32-bit numbers")


@contextmanager
def _blaming(file: ModelFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # ONNX Runtime's errors have no common base class.
        raise _FaultError(f"{file.path}: {' '.join(str(error).split())[:200]}") from error


if __name__ == "__main__":
    try:
        try_networks(load_bundle(Path(sys.argv[1])))
    except _FaultError as fault:
        print(fault)
        sys.exit(1)
