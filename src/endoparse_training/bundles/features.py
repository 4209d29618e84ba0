"""Gives an exported encoder its `features` output, and leaves its other outputs as they are.

The features are the principal components of everything that the backbone pools. Fine-tuning makes
the last layers forget whatever the labels do not need, so the earlier layers are included.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from endoparse.arrays import Floats, Image
from endoparse.models.onnx import Network
from endoparse_training.errors import TrainingError

FEATURE_SIZE = 128
_SPATIAL_AXES = ([2, 3], [-2, -1], [-1, -2])


def add_features(encoder: bytes, pictures: Iterable[Image]) -> tuple[bytes, int]:
    """The new ONNX file and its number of features, which is less than the number of pictures."""
    model = onnx.load_from_string(encoder)
    _cast_first(model.graph)
    sources = _pooled_tensors(model.graph)
    weights, bias = _principal_components(_read_tensors(model, sources, pictures))

    graph, flattened = model.graph, [f"/features/{n}" for n in range(len(sources))]
    graph.initializer.append(numpy_helper.from_array(weights, "features.weight.half"))
    graph.initializer.append(numpy_helper.from_array(bias, "features.bias"))
    graph.node.extend(
        [
            *(
                helper.make_node("Flatten", [source], [flat])
                for source, flat in zip(sources, flattened, strict=True)
            ),
            helper.make_node("Concat", flattened, ["/features/pooled"], axis=1),
            helper.make_node(
                "Cast", ["features.weight.half"], ["features.weight"], to=TensorProto.FLOAT
            ),
            helper.make_node(
                "Gemm", ["/features/pooled", "features.weight", "features.bias"], ["features"]
            ),
        ]
    )
    shape: list[str | int] = ["batch", len(bias)]
    graph.output.append(helper.make_tensor_value_info("features", TensorProto.FLOAT, shape))
    return model.SerializeToString(), len(bias)


def _cast_first(graph: onnx.GraphProto) -> None:
    """Release 0.1.0 transposed the pictures first, but TensorRT takes uint8 only in a Cast."""
    first = next(node for node in graph.node if "pictures" in node.input)
    if first.op_type == "Transpose":
        second = next(node for node in graph.node if first.output[0] in node.input)
        cast = helper.make_node("Cast", first.input, first.output, to=TensorProto.FLOAT)
        transpose = helper.make_node("Transpose", second.input, second.output, perm=[0, 3, 1, 2])
        first.CopyFrom(cast)
        second.CopyFrom(transpose)


def _pooled_tensors(graph: onnx.GraphProto) -> list[str]:
    """The names of each average over the whole picture, and of the input of the labels' heads."""
    averages = [
        node.output[0]
        for node in graph.node
        if node.op_type == "GlobalAveragePool"
        or (
            node.op_type == "ReduceMean"
            and any(each.name == "axes" and each.ints in _SPATIAL_AXES for each in node.attribute)
        )
    ]
    heads = next(node for node in graph.node if node.name == "/heads/Gemm")
    return [*averages, heads.input[0]]


def _read_tensors(
    model: onnx.ModelProto, names: list[str], pictures: Iterable[Image]
) -> list[Floats]:
    """For each name, a row for each picture."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names
    )
    network = Network(probe.SerializeToString())
    rows = [network.run({"pictures": picture[None]}, *names) for picture in pictures]
    if len(rows) < 2:
        raise TrainingError("features cannot be chosen from fewer than two pictures")
    return [np.stack(each).reshape(len(rows), -1) for each in zip(*rows, strict=True)]


def _principal_components(layers: list[Floats]) -> tuple[Floats, Floats]:
    """The weights and bias of a projection whose outputs have a mean variance of one."""
    # Each layer gets the same total variance, whatever its width and scale.
    spreads = [np.sqrt(layer.var(axis=0).sum()) or 1 for layer in layers]
    scales = np.repeat(np.reciprocal(spreads), [layer.shape[1] for layer in layers])
    pooled = np.hstack(layers)
    mean = pooled.mean(axis=0)
    scaled = ((pooled - mean) * scales).astype(np.float32)
    size = min(FEATURE_SIZE, len(scaled) - 1, scaled.shape[1])
    _, singular_values, directions = np.linalg.svd(scaled, full_matrices=False)
    spread = np.sqrt(np.mean(singular_values[:size] ** 2) / len(scaled)) or 1
    limit = np.finfo(np.float16).max
    weights = (directions[:size] * scales / spread).T.clip(-limit, limit).astype(np.float16)
    return weights, -mean @ weights.astype(np.float32)
