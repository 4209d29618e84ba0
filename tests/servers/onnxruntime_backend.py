"""Stands in for Triton's onnxruntime backend, which NVIDIA's wheel leaves out.

With it, `backend: "onnxruntime"` configs load unchanged. It runs inside Triton, not in the tests.
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(f"{triton.get_model_dir()}/model.onnx", options)

    def execute(self, requests):
        return [self.answer(request) for request in requests]

    def answer(self, request):
        names = list(request.requested_output_names())
        outputs = self.session.run(names, {t.name(): t.as_numpy() for t in request.inputs()})
        return triton.InferenceResponse(list(map(triton.Tensor, names, outputs)))
