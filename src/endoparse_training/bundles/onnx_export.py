"""Exporting trained networks to ONNX, and checking that they still give PyTorch's answers."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from endoparse.models.onnx import Network
from endoparse_training.errors import UnusableError
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.per_frame import FillIn
from endoparse_training.networks.temporal import SteppingNetwork, TemporalNetwork

# Weights are rounded to half precision before export, but for those of a folded label graph.
TOLERANCE = 0.01
HALVED_SUFFIX = ".half"


class _Final(nn.Module):
    def __init__(self, network: TemporalNetwork, fill_in: FillIn) -> None:
        super().__init__()
        self.network, self.fill_in = network, fill_in

    def forward(self, embeddings: Tensor) -> tuple[Tensor]:
        logits = self.network(embeddings[None])[-1][0]
        return (self.fill_in(self.network.softmax(logits), embeddings),)


class _Causal(nn.Module):
    def __init__(self, network: SteppingNetwork, fill_in: FillIn) -> None:
        super().__init__()
        self.network, self.fill_in = network, fill_in

    def forward(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, next_state = self.network.step(embedding, state)
        return self.fill_in(self.network.softmax(logits[None]), embedding[None])[0], next_state


def export_encoder(encoder: FrameEncoder, pictures: Tensor) -> bytes:
    """`pictures` are a few real ones to check with."""
    encoder.fold_graph()
    return _export(encoder, {"pictures": pictures}, ["embeddings", "probabilities"], "batch")


def export_final(network: TemporalNetwork, fill_in: FillIn, embeddings: Tensor) -> bytes:
    """`embeddings` are a run of real ones to check with."""
    return _export(
        _Final(network, fill_in), {"embeddings": embeddings}, ["probabilities"], "samples"
    )


def export_causal(network: SteppingNetwork, fill_in: FillIn, embeddings: Tensor) -> bytes:
    state = torch.zeros(network.state_size)
    with torch.no_grad():
        for embedding in embeddings[:-1]:
            _, state = network.step(embedding, state)
    inputs = {"embedding": embeddings[-1], "state": state}
    return _export(_Causal(network, fill_in), inputs, ["probabilities", "next_state"], None)


def _export(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free_axis: str | None
) -> bytes:
    module.eval()
    # Tracing with fewer rows than the check uses shows that the first axis really is free.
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
            # Unfolded weights keep their names, which lets training start from a bundle. Runtimes
            # fold them on loading.
            do_constant_folding=not isinstance(module, FrameEncoder),
        )
    content: bytes = _halve_weights(onnx.load_from_string(buffer.getvalue())).SerializeToString()
    with torch.no_grad():
        expected = module(*inputs.values())
    actual = Network(content).run({name: each.numpy() for name, each in inputs.items()}, *outputs)
    for name, want, got in zip(outputs, expected, actual, strict=True):
        if got.shape != want.shape or not np.allclose(got, want.numpy(), TOLERANCE, TOLERANCE):
            raise UnusableError(f"the ONNX export's {name} differ from PyTorch's")
    return content


def _halve_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large matrices as float16. Runtimes widen them once, on loading."""
    for weight in model.graph.initializer:
        is_large_matrix = len(weight.dims) > 1 and np.prod(weight.dims) >= 1024
        if weight.data_type == onnx.TensorProto.FLOAT and is_large_matrix:
            name, halved = weight.name, numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(halved, name + HALVED_SUFFIX))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model
