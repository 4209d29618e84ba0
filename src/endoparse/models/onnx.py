"""The one place that imports ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from endoparse.arrays import Floats

# ONNX Runtime reads this as it loads, and reports usage to its maker unless it is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Network:
    """An ONNX graph on one CPU thread.

    The decoder already fills the cores, and one thread gives the same sums on any machine size.
    """

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def input_shape(self, name: str) -> list[int]:
        return next(list(each.shape) for each in self._session.get_inputs() if each.name == name)

    def run(self, inputs: Mapping[str, NDArray[Any]], *outputs: str) -> list[Floats]:
        return list(self._session.run(outputs, inputs))
