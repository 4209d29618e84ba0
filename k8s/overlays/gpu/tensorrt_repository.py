"""Copies a model repository, and has Triton run the copy's encoders with TensorRT.

Only config.pbtxt changes. A bundle's digest does not cover that file, so model names stay valid.
"""

import shutil
import sys
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup


def accelerate(config: ModelConfig) -> None:
    config.instance_group.add(kind=ModelInstanceGroup.KIND_GPU)
    accelerators = config.optimization.execution_accelerators.gpu_execution_accelerator
    # Keep full precision, because a bundle's thresholds were chosen at full precision.
    # This also needs NVIDIA_TF32_OVERRIDE, which patches/triton.yaml sets.
    accelerators.add(name="tensorrt", parameters={"precision_mode": "FP32"})
    # TensorRT rebuilds its engine for a batch size outside the range that it has seen. Warm up with
    # the smallest and the largest size, so that a live room never waits for a rebuild.
    for size in (1, config.max_batch_size):
        warmup = config.model_warmup.add(name=f"batch-of-{size}", batch_size=size)
        for each in config.input:
            warmup_input = warmup.inputs[each.name]
            warmup_input.data_type, warmup_input.zero_data = each.data_type, True
            warmup_input.dims.extend(each.dims)


def main(source: Path, target: Path) -> None:
    for bundle in source.iterdir():
        file = shutil.copytree(bundle, target / bundle.name, dirs_exist_ok=True) / "config.pbtxt"
        config = text_format.Parse(file.read_text(), ModelConfig())
        accelerate(config)
        file.write_text(text_format.MessageToString(config))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
