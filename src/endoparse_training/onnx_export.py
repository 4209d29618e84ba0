"""Exporting trained networks to ONNX, and checking that they still give PyTorch's answers."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from endoparse.models.onnx import Network
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.temporal import TemporalNetwork

# Allows for weights stored at half precision.
_TOLERANCE = 0.03


class _Final(nn.Module):
    def __init__(self, network: TemporalNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, embeddings: Tensor) -> tuple[Tensor]:
        return (self.network.softmax(self.network(embeddings[None])[-1][0]),)


class _Causal(nn.Module):
    def __init__(self, network: TemporalNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, next_state = self.network.step(embedding, state)
        return self.network.softmax(logits[None])[0], next_state


def export_encoder(encoder: FrameEncoder, pictures: Tensor) -> bytes:
    """`pictures` are a few real ones to check with."""
    encoder.fold_graph()
    return _export(encoder, {"pictures": pictures}, ["embeddings", "probabilities"], "batch")


def export_temporal(network: TemporalNetwork, embedding_size: int) -> bytes:
    embeddings = torch.randn(300, embedding_size, generator=torch.Generator().manual_seed(0))
    if not network.causal:
        return _export(_Final(network), {"embeddings": embeddings}, ["probabilities"], "samples")
    state = torch.zeros(network.state_size)
    with torch.no_grad():
        for embedding in embeddings[:-1]:
            _, state = network.step(embedding, state)
    inputs = {"embedding": embeddings[-1], "state": state}
    return _export(_Causal(network), inputs, ["probabilities", "next_state"], None)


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
        )
    content: bytes = _halve_weights(onnx.load_from_string(buffer.getvalue())).SerializeToString()
    with torch.no_grad():
        expected = module(*inputs.values())
    actual = Network(content).run({name: each.numpy() for name, each in inputs.items()}, *outputs)
    for name, want, got in zip(outputs, expected, actual, strict=True):
        np.testing.assert_allclose(got, want.numpy(), atol=_TOLERANCE, err_msg=f"ONNX {name}")
    return content


def _halve_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large weights as float16. Runtimes widen them once, on loading."""
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and np.prod(weight.dims) >= 1024:
            name, halved = weight.name, numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(halved, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model
