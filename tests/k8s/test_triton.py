"""The repository and the flags that each overlay gives Triton. No GPU is needed, or used."""

import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from endoparse.models.bundle import load_bundle, shipped_repository
from endoparse_embedding.triton import TritonEncoder
from endoparse_embedding.triton_replicas import TritonReplica, build_config
from endoparse_runtime.settings import ServiceSettings
from tests.k8s.manifests import built
from tests.support.checkout import ROOT
from tests.support.servers import Certificates, Triton

SHIPPED = sorted(each.name for each in shipped_repository().iterdir())


def config_in(folder):
    return text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())


@pytest.fixture
def for_tensorrt(tmp_path, monkeypatch):
    """From links to the bundles, as the image has them. A restarted pod makes it twice."""
    models, repository = tmp_path / "models", tmp_path / "repository"
    models.mkdir()
    for name in SHIPPED:
        (models / name).symlink_to(shipped_repository() / name)
    (init_container,) = built("gpu").templates["triton"]["spec"]["initContainers"]
    _, script, *folders = init_container["command"]
    monkeypatch.setattr(sys, "argv", [script, *(f"{tmp_path}{each}" for each in folders)])
    for _ in range(2):
        runpy.run_path(ROOT / "k8s/overlays/gpu" / Path(script).name, run_name="__main__")
    return repository


@pytest.mark.parametrize("name", SHIPPED)
def test_tensorrt_is_added_to_a_copy_and_the_bundle_stays_the_same(for_tensorrt, name):
    copy, config = load_bundle(for_tensorrt / name), config_in(for_tensorrt / name)

    assert copy.served_name == name
    assert all(copy.read(file) for file in copy.manifest.files)
    (accelerator,) = config.optimization.execution_accelerators.gpu_execution_accelerator
    assert (accelerator.name, config.instance_group[0].kind) == (
        "tensorrt",
        ModelInstanceGroup.KIND_GPU,
    )
    for added in ("optimization", "instance_group", "model_warmup"):
        config.ClearField(added)
    assert config == config_in(shipped_repository() / name)


def test_tensorrt_runs_at_full_precision(for_tensorrt):
    accelerators = config_in(for_tensorrt / SHIPPED[0]).optimization.execution_accelerators

    assert accelerators.gpu_execution_accelerator[0].parameters["precision_mode"] == "FP32"
    assert built("gpu").variables("triton")["NVIDIA_TF32_OVERRIDE"] == "0"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_encoder_first_casts_its_pictures_as_tensorrt_requires(name):
    bundle = load_bundle(shipped_repository() / name)
    graph = onnx.load_from_string(bundle.read(bundle.manifest.encoder.file)).graph

    assert {each.op_type for each in graph.node if graph.input[0].name in each.input} == {"Cast"}


def test_triton_takes_the_flags_and_the_warm_up_of_production(for_tensorrt, tmp_path):
    for name in SHIPPED:
        config = config_in(for_tensorrt / name)
        config.ClearField("instance_group")
        (for_tensorrt / name / "config.pbtxt").write_text(text_format.MessageToString(config))
    tls, container = Certificates(tmp_path / "tls"), built("gpu").container("triton")
    here = {"/tls/internal/ca.crt": tls.ca, "/repository": for_tensorrt}
    here |= {"/tls/internal/tls.crt": tls.cert, "/tls/internal/tls.key": tls.key}
    flags = dict(each.split("=") for each in container["command"][1:] + container["args"])
    triton = Triton(tmp_path, for_tensorrt, tls)
    triton.command = [each for each in triton.command if each.partition("=")[0] not in flags]
    triton.command += [f"{flag}={here.get(value, value)}" for flag, value in flags.items()]
    files = {f"triton_tls_{part}_file": getattr(tls, part) for part in ("ca", "cert", "key")}
    bundle = load_bundle("phantom")
    side_px = bundle.manifest.encoder.preprocessing.side_px
    pictures = np.zeros((2, side_px, side_px, 3), np.uint8)
    settings = ServiceSettings(triton_address=f"127.0.0.1:{triton.port}", **files)

    with triton:
        encoded = TritonEncoder(settings)(bundle.served_name, pictures)
        # A replica is called by its address, but its certificate bears the host's name.
        replica = TritonReplica(settings, f"127.0.0.1:{triton.port}", "localhost")
        replica.load("installed", bundle, like=load_bundle("starter").served_name)
        installed = replica("installed", pictures)

    assert encoded.embeddings.shape == (2, bundle.manifest.encoder.embedding_size)
    assert installed.embeddings.shape == encoded.embeddings.shape


def test_an_installed_encoder_is_set_up_as_the_images_are(for_tensorrt):
    starter, phantom = load_bundle("starter"), load_bundle("phantom")

    config = build_config(
        phantom.served_name, phantom, config_in(for_tensorrt / starter.served_name)
    )

    assert config == config_in(for_tensorrt / phantom.served_name)
