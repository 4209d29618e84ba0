"""Starting ingest."""

from functools import partial

from endoparse_api.v1.internal_pb2_grpc import (
    RegistryServiceStub,
)
from endoparse_ingest.decoders import Decoders
from endoparse_ingest.expiry import discard_abandoned
from endoparse_ingest.jobs import JobQueue
from endoparse_ingest.live.rooms import Rooms
from endoparse_ingest.servicer import IngestServicer, RecordingServicer
from endoparse_ingest.shelf import Shelf
from endoparse_ingest.uploads import Uploads
from endoparse_ingest.videos import Videos
from endoparse_ingest.worker import Worker
from endoparse_runtime.bus import Lane
from endoparse_runtime.surroundings import Surroundings


def start(around: Surroundings) -> None:
    settings, lifetime = around.settings, around.lifetime
    shelf = Shelf(around.database, around.storage)
    lifetime.outlast(lambda: around.database.migrate("endoparse_ingest"))
    around.database.refill_reserve()
    registry = RegistryServiceStub(around.channel(settings.report_address))
    queue = JobQueue(around.database, settings.lease_seconds)
    if around.is_alone:
        queue.restart_all()
    decoders, rooms = Decoders(lifetime), Rooms(around, shelf, registry)
    worker = Worker(around, shelf, decoders, queue, registry)

    uploads, videos = Uploads(shelf, decoders, registry, settings), Videos(around, shelf, decoders)
    around.server.add(
        RecordingServicer(shelf, uploads, rooms, registry),
        IngestServicer(shelf, decoders, videos, settings),
    )
    for lane in Lane:
        for _ in range(settings.decode_workers):
            lifetime.repeat(f"decode-{lane}", partial(worker.step, lane), idle_seconds=0.25)
    lifetime.repeat("leases", queue.renew, idle_seconds=settings.lease_seconds / 4)
    lifetime.repeat("live-outlet", rooms.outlet.step, idle_seconds=0)
    lifetime.repeat("live-rooms", rooms.supervise, idle_seconds=1)

    def tidy() -> None:
        discard_abandoned(shelf, settings.retention_cutoff_epoch_seconds)

    lifetime.repeat("retention", tidy, idle_seconds=5)
    lifetime.repeat("disk-reserve", around.database.refill_reserve, idle_seconds=5)
