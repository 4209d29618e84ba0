"""The dependencies that a service is started with. `serve` and a cluster differ only in these."""

from dataclasses import dataclass
from functools import cached_property

import grpc

from endoparse_api.v1.bundles_pb2_grpc import BundleServiceStub
from endoparse_runtime.messaging.bus import Bus
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.object_storage import Storage, open_storage
from endoparse_runtime.rpc.client import connect
from endoparse_runtime.rpc.server import RpcServer
from endoparse_runtime.settings import ServiceSettings
from endoparse_runtime.supervisor import Supervisor


@dataclass(frozen=True)
class ServiceContext:
    """Dependencies open on first use, so a service needs settings only for those that it uses."""

    settings: ServiceSettings
    supervisor: Supervisor
    bus: Bus
    server: RpcServer
    # True under `serve`, where all the services run in one process.
    is_single_process: bool = False

    @cached_property
    def database(self) -> Database:
        return open_database(self.settings)

    @cached_property
    def storage(self) -> Storage:
        if not self.settings.storage_url:
            raise ValueError("this service needs ENDOPARSE_STORAGE_URL")
        return open_storage(self.settings.storage_url)

    @cached_property
    def catalog(self) -> ModelCatalog:
        # A pod may write only to its temporary folder, which Kubernetes clears with the pod.
        cache = self.settings.data_dir / "bundle-cache" if self.is_single_process else None
        return ModelCatalog(self.settings.models, self.bundle_service, cache)

    @cached_property
    def bundle_service(self) -> BundleServiceStub:
        return BundleServiceStub(self.channel(self.settings.report_address))

    def channel(self, address: str) -> grpc.Channel:
        return connect(address, self.settings)


def open_database(settings: ServiceSettings) -> Database:
    # A default SQLite file would give each replica its own database, which is lost with the pod.
    if not settings.database_url:
        raise ValueError("a cluster needs ENDOPARSE_DATABASE_URL")
    return Database(settings.database_url.get_secret_value())
