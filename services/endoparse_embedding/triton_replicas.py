"""Talks to each Triton replica by itself, to see which encoders it has and to load others."""

import socket

from google.protobuf.json_format import MessageToJson
from tritonclient.grpc.model_config_pb2 import TYPE_FP32, TYPE_UINT8, ModelConfig

from endoparse.models.bundle import Bundle
from endoparse_embedding.encoders import MAX_PICTURES
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings

_CALL_SECONDS = 5
# TensorRT can take many minutes to build an engine.
_LOAD_SECONDS = 1800


def find_replicas(triton_address: str) -> dict[str, str | None]:
    """Each replica's address, with the host name that its certificate must bear."""
    scheme, _, rest = triton_address.partition(":")
    if scheme in ("ipv4", "ipv6"):
        return dict.fromkeys(rest.split(","))
    host, _, port = triton_address.rpartition("/")[2].rpartition(":")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except OSError:
        return {}
    addresses = sorted({str(each[4][0]) for each in found})
    return {f"[{each}]:{port}" if ":" in each else f"{each}:{port}": host for each in addresses}


class TritonReplica(TritonEncoder):
    """The methods added here raise `InferenceServerException`."""

    def __init__(self, settings: ServiceSettings, address: str, host: str | None) -> None:
        options = [("grpc.default_authority", host)] if host else []
        super().__init__(settings.model_copy(update={"triton_address": address}), *options)

    def loaded(self) -> set[str]:
        """The names of the models that are ready."""
        # The repository's index would leave out a model that was sent instead of read from disk.
        statistics = self._client.get_inference_statistics(client_timeout=_CALL_SECONDS)
        return {each.name for each in statistics.model_stats}

    def load(self, name: str, bundle: Bundle, like: str | None) -> None:
        """Load the encoder with the settings of the model `like`, such as its use of TensorRT.

        The bundle's own config.pbtxt is never used, because it could name any backend.
        """
        pattern = ModelConfig()
        if like:
            pattern = self._client.get_model_config(like, client_timeout=_CALL_SECONDS).config
        config = MessageToJson(
            build_config(name, bundle, pattern), preserving_proto_field_name=True
        )
        files = {"file:1/model.onnx": bundle.read(bundle.manifest.encoder.file)}
        self._client.load_model(name, config=config, files=files, client_timeout=_LOAD_SECONDS)

    def unload(self, name: str) -> None:
        self._client.unload_model(name, client_timeout=_CALL_SECONDS)

    def close(self) -> None:
        self._client.close()


def build_config(name: str, bundle: Bundle, pattern: ModelConfig) -> ModelConfig:
    spec = bundle.manifest.encoder
    dims = (spec.preprocessing.side_px, spec.preprocessing.side_px, 3)
    sizes = {
        "embeddings": spec.embedding_size,
        "probabilities": len(spec.labels),
        "features": spec.feature_size,
    }
    config = ModelConfig(
        name=name,
        backend="onnxruntime",
        max_batch_size=MAX_PICTURES,
        input=[{"name": "pictures", "data_type": TYPE_UINT8, "dims": dims}],
        output=[{"name": k, "data_type": TYPE_FP32, "dims": [n]} for k, n in sizes.items() if n],
        dynamic_batching=pattern.dynamic_batching,
        optimization=pattern.optimization,
        instance_group=pattern.instance_group,
        model_warmup=pattern.model_warmup,
    )
    for group in config.instance_group:
        group.ClearField("name")
    for warmup in config.model_warmup:
        warmup.inputs["pictures"].dims[:] = dims
    return config
