"""The temporal networks: a causal one while samples arrive, and a final one at the end.

Both give one row for each sample, with columns in the order of `temporal[procedure].labels`.
"""

import numpy as np

from endoparse.arrays import Floats
from endoparse.models.bundle import Bundle
from endoparse.models.onnx import Network
from endoparse.timeline.labels import Procedure

_CHUNK_SAMPLES = 512


class CausalNetwork:
    """Answers from past samples only, at a constant cost per sample. The caller holds the state."""

    def __init__(self, bundle: Bundle, procedure: Procedure) -> None:
        spec = bundle.temporal(procedure)
        self.labels = spec.labels
        self._network = Network(bundle.read(spec.causal))

    def initial_state(self) -> Floats:
        return np.zeros(self._network.input_shape("state"), np.float32)

    def advance(self, state: Floats, embeddings: Floats) -> tuple[Floats, Floats]:
        """The next state and the samples' probabilities, which are identical for any batching."""
        probabilities = np.empty((len(embeddings), len(self.labels)), np.float32)
        for row, embedding in enumerate(embeddings):
            probabilities[row], state = self._network.run(
                {"embedding": embedding, "state": state}, "probabilities", "next_state"
            )
        return state, probabilities


class FinalNetwork:
    """Answers for each sample from the samples both before and after it."""

    def __init__(self, bundle: Bundle, procedure: Procedure) -> None:
        spec = bundle.temporal(procedure)
        self.procedure, self.labels = procedure, spec.labels
        self._network = Network(bundle.read(spec.final))
        self._window_samples = spec.window_samples

    def run(self, embeddings: Floats) -> Floats:
        if self._window_samples is None:
            return self._run(embeddings)
        # The network copies each sample into every window that holds it. Chunks limit the memory.
        chunks = []
        for start in range(0, len(embeddings), _CHUNK_SAMPLES):
            lead = min(start, self._window_samples - 1)
            chunks.append(self._run(embeddings[start - lead : start + _CHUNK_SAMPLES])[lead:])
        return np.concatenate(chunks)

    def _run(self, embeddings: Floats) -> Floats:
        return self._network.run({"embeddings": embeddings}, "probabilities")[0]
