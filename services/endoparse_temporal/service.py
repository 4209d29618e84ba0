"""Starting temporal."""

from pathlib import Path

from endoparse_runtime.bus import EMBEDDINGS
from endoparse_runtime.surroundings import Surroundings
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.servicer import TemporalServicer
from endoparse_temporal.store import Store


def start(around: Surroundings) -> None:
    around.lifetime.outlast(lambda: around.database.migrate(Path(__file__).parent))
    store = Store(around.database)
    around.server.add(TemporalServicer(store))
    around.bus.subscribe(EMBEDDINGS, Consumer(around, store).handle)
