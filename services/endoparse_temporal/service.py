"""Starting temporal."""

from endoparse_runtime.bus import EMBEDDINGS
from endoparse_runtime.surroundings import Surroundings
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.servicer import TemporalServicer
from endoparse_temporal.store import Store


def start(around: Surroundings) -> None:
    around.lifetime.outlast(lambda: around.database.migrate("endoparse_temporal"))
    store = Store(around.database)
    around.server.add(TemporalServicer(store))
    around.bus.subscribe(EMBEDDINGS, Consumer(around, store).handle)
