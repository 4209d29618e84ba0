"""All that a service is given. `serve` and a cluster differ only in what they put here."""

from dataclasses import dataclass
from functools import cached_property

import grpc

from endoparse_runtime.bus import Bus
from endoparse_runtime.catalog import Catalog
from endoparse_runtime.database import Database
from endoparse_runtime.lifetime import Lifetime
from endoparse_runtime.peers import connect
from endoparse_runtime.rpc_server import RpcServer
from endoparse_runtime.settings import ServiceSettings
from endoparse_runtime.storage import Storage, open_storage


@dataclass(frozen=True)
class Surroundings:
    """Each part is opened when it is first used, so a service needs only its own settings."""

    settings: ServiceSettings
    lifetime: Lifetime
    bus: Bus
    server: RpcServer
    # Whether this process is the whole system.
    is_alone: bool = False

    @cached_property
    def database(self) -> Database:
        return open_database(self.settings)

    @cached_property
    def storage(self) -> Storage:
        if not self.settings.storage_url:
            raise ValueError("this service needs ENDOPARSE_STORAGE_URL")
        return open_storage(self.settings.storage_url)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.settings.models)

    def channel(self, address: str) -> grpc.Channel:
        return connect(address, self.settings)


def open_database(settings: ServiceSettings) -> Database:
    # A default would give each replica a database of its own, and lose it with the pod.
    if not settings.database_url:
        raise ValueError("a cluster needs ENDOPARSE_DATABASE_URL")
    return Database(settings.database_url.get_secret_value())
