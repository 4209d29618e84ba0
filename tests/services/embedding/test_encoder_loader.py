"""Two Triton replicas get the encoders of installed bundles, and get them again after a restart."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from endoparse.models.encoder import Encoder
from endoparse_api.bundle_archive import pack_bundle
from endoparse_api.resources.models import ModelState
from endoparse_api.v1.bundles_pb2_grpc import BundleServiceStub
from endoparse_embedding.encoder_loader import EncoderLoader, triton_name
from endoparse_embedding.triton import TritonEncoder
from endoparse_embedding.triton_replicas import TritonReplica, find_replicas
from endoparse_report.models.registry import ModelRegistry
from endoparse_report.servicers.bundles import BundleServicer
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.rpc.client import connect
from endoparse_runtime.rpc.server import RpcServer
from endoparse_runtime.settings import ServiceSettings
from endoparse_runtime.supervisor import Supervisor
from tests.services.embedding.test_triton_replicas import BUNDLE, PICTURES, new_replica
from tests.support.bundles import broken_encoder, new_encoder, variant
from tests.support.processes import eventually


class Site:
    """The parts of the report and embedding services that handle bundles."""

    def __init__(self, registry, report, *tritons):
        addresses = [f"127.0.0.1:{each.port}" for each in tritons]
        self.settings = ServiceSettings(triton_address=f"ipv4:{','.join(addresses)}")
        self.registry, self.catalog = registry, ModelCatalog(["phantom"], report)
        self.loader = EncoderLoader(self.settings, self.catalog, report)
        self._other_loader = EncoderLoader(self.settings, self.catalog, report)
        self._replicas = [TritonReplica(self.settings, each, None) for each in addresses]

    def install(self, bundle):
        pack_bundle(bundle, archive := io.BytesIO())
        archive.seek(0)
        self.registry.install(bundle, archive, ModelState.LOADING, "admin")
        # Two embedding replicas notice it at the same moment.
        with ThreadPoolExecutor() as pool:
            list(pool.map(EncoderLoader.synchronize, (self.loader, self._other_loader)))
        return self.registry.offer().by_id(bundle.served_name)

    def loaded(self):
        return [replica.loaded() for replica in self._replicas]


@pytest.fixture
def services(tmp_path):
    (database := Database(f"sqlite:///{tmp_path}/a.db")).migrate("endoparse_report")
    registry, server = ModelRegistry(database, [BUNDLE]), RpcServer(ServiceSettings())
    server.add(BundleServicer(registry))
    address = server.bind("127.0.0.1", 0)
    with server.serving(), connect(address, ServiceSettings()) as channel:
        yield registry, BundleServiceStub(channel)


def test_every_replica_has_the_encoders_in_use_and_no_others(services, tmp_path):
    shared, new = variant(tmp_path, "shared"), variant(tmp_path, "new", new_encoder)
    with new_replica(tmp_path / "a", BUNDLE) as first, new_replica(tmp_path / "b") as second:
        site = Site(*services, first, second)

        # The second replica stands for one from an earlier image, which lacks a shipped bundle.
        assert site.install(shared).state == "ready"
        assert site.loaded() == [{BUNDLE.served_name}] * 2

        assert site.install(new).state == "ready"
        assert site.loaded() == [{BUNDLE.served_name, triton_name(site.catalog, new)}] * 2
        assert Encoder(new).agrees_with(lambda each: site.loader.encode(new.served_name, each))

        failed = site.install(variant(tmp_path, "broken", broken_encoder))
        assert (failed.state, failed.problem[:18]) == ("failed", "Triton cannot load")

        site.registry.remove("new", "admin")
        site.loader.synchronize()
        eventually(lambda: site.loaded() == [{BUNDLE.served_name}] * 2)


def test_a_run_outlasts_the_restart_of_its_only_replica(services, tmp_path, monkeypatch):
    monkeypatch.setattr("endoparse_embedding.triton._RETRY_PAUSES_SECONDS", ())
    new = variant(tmp_path, "new", new_encoder)
    with new_replica(tmp_path) as triton:
        site = Site(*services, triton)
        site.install(new)
        assert not TritonEncoder(site.settings).refuses_loading()

        triton.kill()
        triton.start().ready()
        encoded = Supervisor().retry_on_outage(
            lambda: site.loader.encode(new.served_name, PICTURES)
        )

    assert encoded.features.shape == (1, new.manifest.encoder.feature_size)


def test_a_triton_without_model_control_fails_the_installation(services, tmp_path):
    triton = new_replica(tmp_path)
    triton.command.remove("--model-control-mode=explicit")
    triton.command.remove("--load-model=*")
    with triton:
        site = Site(*services, triton)

        assert "not allowed" in site.install(variant(tmp_path, "new", new_encoder)).problem
        assert TritonEncoder(site.settings).refuses_loading()


@pytest.mark.parametrize(
    ("address", "replicas"),
    [
        ("127.0.0.1:8001", {"127.0.0.1:8001": "127.0.0.1"}),
        ("dns:///127.0.0.1:8001", {"127.0.0.1:8001": "127.0.0.1"}),
        ("[::1]:8001", {"[::1]:8001": "[::1]"}),
        ("ipv4:127.0.0.1:1,127.0.0.1:2", {"127.0.0.1:1": None, "127.0.0.1:2": None}),
    ],
)
def test_an_address_gives_its_replicas(address, replicas):
    assert find_replicas(address) == replicas
