"""Keeps the labels of a parent bundle that the new data cannot teach, exactly as they were.

Training changes the encoder, so the parent's scores would not hold for it. The new bundle therefore
contains the parent's networks beside its own, and takes each label from one or the other.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from endoparse.models.bundle import Bundle
from endoparse.models.bundle_writer import describe_file
from endoparse.models.manifest import KeptLabels, Manifest, ModelFile, TemporalSpec
from endoparse.timeline.labels import CECUM, Procedure

# The names of the parent's tensors start with this. The new networks' names stay as they are,
# except for their inputs and outputs.
KEPT_PREFIX = "kept/"
_OWN_PREFIX = "own/"


def keep_labels(
    own: Manifest, files: Mapping[str, bytes], parent: Bundle, labels: Sequence[str]
) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest and the files of a bundle that takes `labels` from `parent`."""
    old, joined = parent.manifest, dict(files)
    # An adapted cecum is read from the features of the encoder that it was learned with.
    head = old.cecum_head if CECUM in labels else None

    def join(mine: ModelFile, theirs: ModelFile) -> "_JoinedGraph":
        return _JoinedGraph(files[mine.path], parent.read(theirs))

    def save(file: ModelFile, graph: "_JoinedGraph") -> ModelFile:
        joined[file.path] = graph.to_bytes()
        return describe_file(file.path, joined[file.path])

    sizes = own.encoder.embedding_size, old.encoder.embedding_size
    groups = [[k for k in group if k not in labels] for group in own.encoder.groups]
    groups += [[k for k in group if k in labels] for group in old.encoder.groups]
    graph = join(own.encoder.file, old.encoder.file)
    graph.share_input("pictures")
    graph.join_output("embeddings", ["batch", sum(sizes)])
    columns = _Columns(own.encoder.labels, old.encoder.labels, labels)
    graph.pick_probabilities("batch", columns.indices([k for group in groups for k in group]))
    feature_size = (old if head else own).encoder.feature_size
    graph.forward_output("features", KEPT_PREFIX if head else _OWN_PREFIX, feature_size)
    graph.drop_unused()
    encoder = own.encoder.model_copy(
        update={
            "file": save(own.encoder.file, graph),
            "groups": tuple(tuple(group) for group in groups if group),
            "embedding_size": sum(sizes),
            "feature_size": feature_size,
            "kept": KeptLabels(labels=tuple(labels), trained_groups=own.encoder.groups),
        }
    )

    def join_temporal(procedure: Procedure) -> TemporalSpec:
        mine, theirs = own.temporal[procedure], old.temporal[procedure]
        outputs = dict.fromkeys([*mine.labels, *(k for k in theirs.labels if k in labels)])
        indices = _Columns(mine.labels, theirs.labels, labels).indices(list(outputs))
        final, causal = join(mine.final, theirs.final), join(mine.causal, theirs.causal)
        final.split_input("embeddings", "samples", sizes)
        final.pick_probabilities("samples", indices)
        state_sizes = causal.input_sizes("state")
        causal.split_input("embedding", None, sizes)
        causal.split_input("state", None, state_sizes)
        causal.pick_probabilities(None, indices)
        causal.join_output("next_state", [sum(state_sizes)])
        windows = [mine.window_samples, theirs.window_samples]
        return TemporalSpec(
            architecture=mine.architecture,
            labels=tuple(outputs),
            final=save(mine.final, final),
            causal=save(mine.causal, causal),
            window_samples=max(filter(None, windows)) if all(windows) else None,
        )

    note = f"Kept from {parent.served_name}, with the scores of that bundle's own test."
    specs = {}
    for label in labels:
        evidence = old.labels[label].evidence
        evidence = evidence.model_copy(update={"caveats": (note, *evidence.caveats)})
        specs[label] = old.labels[label].model_copy(update={"evidence": evidence})
    changes = {
        "encoder": encoder,
        "temporal": {procedure: join_temporal(procedure) for procedure in own.temporal},
        "labels": own.labels | specs,
        "cecum_head": head,
    }
    return Manifest.model_validate(dict(own) | changes), joined


class _Columns(NamedTuple):
    own: Sequence[str]
    parents: Sequence[str]
    kept: Sequence[str]

    def indices(self, labels: Sequence[str]) -> list[int]:
        """Each label's position among the new network's outputs followed by the parent's."""
        return [
            len(self.own) + self.parents.index(label)
            if label in self.kept and label in self.parents
            else self.own.index(label)
            for label in labels
        ]


class _JoinedGraph:
    """Two graphs side by side. The methods give the whole its inputs and outputs."""

    def __init__(self, own: bytes, parents: bytes) -> None:
        self._model = onnx.load_from_string(own)
        self._graph = self._model.graph
        kept = compose.add_prefix(onnx.load_from_string(parents), KEPT_PREFIX).graph
        ends = {each.name for each in (*self._graph.input, *self._graph.output)}
        for node in self._graph.node:
            for names in (node.input, node.output):
                names[:] = [_OWN_PREFIX + name if name in ends else name for name in names]
        self._inputs = {each.name: each for each in (*self._graph.input, *kept.input)}
        for field in ("input", "output"):
            self._graph.ClearField(field)
        self._graph.node.extend(kept.node)
        self._graph.initializer.extend(kept.initializer)

    def input_sizes(self, name: str) -> list[int]:
        inputs = (self._inputs[prefix + name] for prefix in ("", KEPT_PREFIX))
        return [each.type.tensor_type.shape.dim[-1].dim_value for each in inputs]

    def share_input(self, name: str) -> None:
        self._graph.input.append(self._inputs[name])
        for node in self._graph.node:
            node.input[:] = [name if each in _both(name) else each for each in node.input]

    def split_input(self, name: str, rows: str | None, sizes: Sequence[int]) -> None:
        self._graph.input.append(_floats(name, rows, sum(sizes)))
        inputs = [name, self._constant(f"{name}.sizes", sizes)]
        self._graph.node.insert(0, helper.make_node("Split", inputs, _both(name), axis=-1))

    def join_output(self, name: str, shape: Sequence[str | int]) -> None:
        self._graph.node.append(helper.make_node("Concat", _both(name), [name], axis=-1))
        self._graph.output.append(_floats(name, *shape))

    def forward_output(self, name: str, prefix: str, size: int) -> None:
        self._graph.node.append(helper.make_node("Identity", [prefix + name], [name]))
        self._graph.output.append(_floats(name, "batch", size))

    def pick_probabilities(self, rows: str | None, indices: Sequence[int]) -> None:
        name, every = "probabilities", "probabilities.all"
        inputs = [every, self._constant(f"{name}.indices", indices)]
        self._graph.node.append(helper.make_node("Concat", _both(name), [every], axis=-1))
        self._graph.node.append(helper.make_node("Gather", inputs, [name], axis=-1))
        self._graph.output.append(_floats(name, rows, len(indices)))

    def drop_unused(self) -> None:
        used = {each.name for each in self._graph.output}
        for index, node in reversed(list(enumerate(self._graph.node))):
            if used.isdisjoint(node.output):
                del self._graph.node[index]
            else:
                used.update(node.input)
        for index, weight in reversed(list(enumerate(self._graph.initializer))):
            if weight.name not in used:
                del self._graph.initializer[index]

    def to_bytes(self) -> bytes:
        content: bytes = self._model.SerializeToString()
        return content

    def _constant(self, name: str, numbers: Sequence[int]) -> str:
        self._graph.initializer.append(numpy_helper.from_array(np.array(numbers, np.int64), name))
        return name


def _both(name: str) -> list[str]:
    return [_OWN_PREFIX + name, KEPT_PREFIX + name]


def _floats(name: str, *shape: str | int | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, list(filter(None, shape)))
