"""Starting temporal."""

from endoparse_runtime.messaging.bus import EMBEDDINGS
from endoparse_runtime.service_context import ServiceContext
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.servicer import TemporalServicer
from endoparse_temporal.store import Store


def start(context: ServiceContext) -> None:
    context.supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_temporal"))
    store = Store(context.database)
    context.server.add(TemporalServicer(store))
    context.bus.subscribe(EMBEDDINGS, Consumer(context, store).handle)
