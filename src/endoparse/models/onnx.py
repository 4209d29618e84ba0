"""The one place that imports ONNX Runtime."""

import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout
from typing import Any

from numpy.typing import NDArray

from endoparse.arrays import Floats

# ONNX Runtime reads this variable on import, and sends usage data unless it is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

CPU, CUDA, TENSORRT = (f"{each}ExecutionProvider" for each in ("CPU", "CUDA", "Tensorrt"))


def installed_providers() -> list[str]:
    """The providers in this build. Only loading a graph shows whether the machine can run one."""
    return list(onnxruntime.get_available_providers())


class Network:
    """An ONNX graph on one CPU thread, or on the first of `providers` that works here.

    The decoder already uses all cores, and one thread gives the same results on any number of
    cores.
    """

    def __init__(
        self, content: bytes, providers: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # ONNX Runtime prints a provider's failure to standard output, which may be carrying JSON.
        with redirect_stdout(sys.stderr) if providers else nullcontext():
            if providers:
                onnxruntime.preload_dlls()
            chosen = [*(providers or {}).items(), (CPU, {})]
            self._session = onnxruntime.InferenceSession(content, options, chosen)
        self._session.disable_fallback()
        self.provider: str = self._session.get_providers()[0]
        self.output_names: list[str] = [each.name for each in self._session.get_outputs()]

    def input_shape(self, name: str) -> list[int]:
        return next(list(each.shape) for each in self._session.get_inputs() if each.name == name)

    def run(self, inputs: Mapping[str, NDArray[Any]], *outputs: str) -> list[Floats]:
        return list(self._session.run(outputs, inputs))
