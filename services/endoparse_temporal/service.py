"""Starting temporal."""

from pathlib import Path

from endoparse_api.v1.internal_pb2_grpc import add_TemporalServiceServicer_to_server
from endoparse_runtime.bus import EMBEDDINGS
from endoparse_runtime.surroundings import Surroundings
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.servicer import TemporalServicer
from endoparse_temporal.store import Store


def start(around: Surroundings) -> None:
    around.lifetime.outlast(lambda: around.database.migrate(Path(__file__).parent))
    store = Store(around.database)
    servicer = TemporalServicer(store)
    around.server.add("TemporalService", add_TemporalServiceServicer_to_server, servicer)
    around.bus.subscribe(EMBEDDINGS, Consumer(around, store).handle)
