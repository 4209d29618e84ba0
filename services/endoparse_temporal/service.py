"""Starts the temporal service."""

from endoparse_runtime.messaging.bus import EMBEDDINGS
from endoparse_runtime.service_context import ServiceContext
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.servicer import TemporalServicer
from endoparse_temporal.store import CheckpointStore


def start(context: ServiceContext) -> None:
    context.supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_temporal"))
    store = CheckpointStore(context.database)
    context.server.add(TemporalServicer(store))
    context.bus.subscribe(EMBEDDINGS, Consumer(context, store).handle)
