"""Two Triton replicas take calls in turn, as in a rollout. Neither may fail a procedure."""

import os
import shutil
import signal

import numpy as np
import pytest

from endoparse.models.bundle import load_bundle
from endoparse_api.errors import ApiError
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings
from tests.support.processes import eventually
from tests.support.servers import Certificates, Triton

BUNDLE = load_bundle("phantom")
SIDE_PX = BUNDLE.manifest.encoder.preprocessing.side_px
PICTURES = np.zeros((1, SIDE_PX, SIDE_PX, 3), np.uint8)


def new_replica(folder, *bundles):
    """Without TLS, because gRPC cannot check a certificate against a list of addresses."""
    (repository := folder / "repository").mkdir(parents=True)
    for bundle in bundles:
        shutil.copytree(bundle.folder, repository / bundle.served_name)
    triton = Triton(folder, repository, Certificates(folder / "tls"))
    triton.command.remove("--grpc-use-ssl-mutual=true")
    return triton


def connect(*replicas):
    addresses = ",".join(f"127.0.0.1:{each.port}" for each in replicas)
    return TritonEncoder(ServiceSettings(triton_address=f"ipv4:{addresses}"))


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    with new_replica(tmp_path_factory.mktemp("healthy"), BUNDLE) as running:
        yield running


@pytest.mark.parametrize("is_alone", [False, True])
def test_a_replica_that_is_stopping_is_an_outage(healthy, is_alone, tmp_path, monkeypatch):
    # A replica on a GPU may take longer to stop than all the retries last.
    monkeypatch.setattr("endoparse_embedding.triton._RETRY_PAUSES_SECONDS", ())
    errors = []

    def has_stopped():
        try:
            encode(BUNDLE.served_name, PICTURES)
        except ApiError as error:
            errors.append(error)
        return not stopping.is_running

    with new_replica(tmp_path, BUNDLE) as stopping:
        encode = connect(stopping) if is_alone else connect(stopping, healthy)
        assert not has_stopped()
        os.kill(stopping.pid, signal.SIGTERM)
        eventually(has_stopped)

    assert [each for each in errors if not each.is_outage] == []


def test_a_replica_without_the_bundle_is_passed_over(healthy, tmp_path):
    with new_replica(tmp_path) as outdated:
        encode = connect(outdated, healthy)
        # The channel uses whichever replica connects first, until both have connected.
        eventually(lambda: encode._client.is_model_ready(BUNDLE.served_name))

        shapes = {encode(BUNDLE.served_name, PICTURES).embeddings.shape for _ in range(6)}

    assert shapes == {(1, BUNDLE.manifest.encoder.embedding_size)}


def test_pictures_that_a_ready_model_refuses_are_no_outage(healthy, monkeypatch):
    monkeypatch.setattr("endoparse_embedding.triton._RETRY_PAUSES_SECONDS", ())

    with pytest.raises(ApiError) as refusal:
        connect(healthy)(BUNDLE.served_name, PICTURES[:, :8, :8])

    assert refusal.value.reason == "BAD_BUNDLE"
