"""Exporting trained networks to ONNX, and checking that they still give PyTorch's answers."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from endoparse.models.onnx import Network
from endoparse_training.errors import TrainingError
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.per_frame import SingleFrameFallback
from endoparse_training.networks.temporal import SteppingNetwork, TemporalNetwork

# Allowed difference from PyTorch's outputs. It can be small because weights are already rounded to
# half precision before export, except those of a folded label graph.
TOLERANCE = 0.01
HALVED_SUFFIX = ".half"


class _Final(nn.Module):
    def __init__(self, network: TemporalNetwork, fallback: SingleFrameFallback) -> None:
        super().__init__()
        self.network, self.fallback = network, fallback

    def forward(self, embeddings: Tensor) -> tuple[Tensor]:
        logits = self.network(embeddings[None])[-1][0]
        return (self.fallback(self.network.softmax(logits), embeddings),)


class _Causal(nn.Module):
    def __init__(self, network: SteppingNetwork, fallback: SingleFrameFallback) -> None:
        super().__init__()
        self.network, self.fallback = network, fallback

    def forward(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, next_state = self.network.step(embedding, state)
        return self.fallback(self.network.softmax(logits[None]), embedding[None])[0], next_state


def export_encoder(encoder: FrameEncoder, pictures: Tensor) -> bytes:
    """The export is checked against PyTorch on `pictures`."""
    encoder.fold_graph()
    return _export(encoder, {"pictures": pictures}, ["embeddings", "probabilities"], "batch")


def export_final(
    network: TemporalNetwork, fallback: SingleFrameFallback, embeddings: Tensor
) -> bytes:
    """The export is checked against PyTorch on `embeddings`, which are consecutive samples."""
    return _export(
        _Final(network, fallback), {"embeddings": embeddings}, ["probabilities"], "samples"
    )


def export_causal(
    network: SteppingNetwork, fallback: SingleFrameFallback, embeddings: Tensor
) -> bytes:
    state = torch.zeros(network.state_size)
    with torch.no_grad():
        for embedding in embeddings[:-1]:
            _, state = network.step(embedding, state)
    inputs = {"embedding": embeddings[-1], "state": state}
    return _export(_Causal(network, fallback), inputs, ["probabilities", "next_state"], None)


def _export(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free_axis: str | None
) -> bytes:
    module.eval()
    # Trace with fewer rows than the check uses, to prove that the first axis can have any length.
    traced = tuple(each[:2] if free_axis else each for each in inputs.values())
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            traced,
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: free_axis} for name in [*inputs, *outputs] if free_axis},
            opset_version=17,
            # The newer exporter fixes an LSTM's length to that of the example.
            dynamo=False,
            # Without constant folding, weights keep their names, so `train --from` can load them.
            # ONNX runtimes fold the constants when they load the file.
            do_constant_folding=not isinstance(module, FrameEncoder),
        )
    content: bytes = _halve_weights(onnx.load_from_string(buffer.getvalue())).SerializeToString()
    with torch.no_grad():
        expected = module(*inputs.values())
    actual = Network(content).run({name: each.numpy() for name, each in inputs.items()}, *outputs)
    for name, want, got in zip(outputs, expected, actual, strict=True):
        if got.shape != want.shape or not np.allclose(got, want.numpy(), TOLERANCE, TOLERANCE):
            raise TrainingError(f"the ONNX export's {name} differ from PyTorch's")
    return content


def _halve_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large matrices as float16. ONNX runtimes convert them to float32 once, on loading."""
    for weight in model.graph.initializer:
        is_large_matrix = len(weight.dims) > 1 and np.prod(weight.dims) >= 1024
        if weight.data_type == onnx.TensorProto.FLOAT and is_large_matrix:
            name, halved = weight.name, numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(halved, name + HALVED_SUFFIX))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model
