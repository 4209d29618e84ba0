"""Starts the ingest service."""

from functools import partial

from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.jobs.job_queue import JobQueue
from endoparse_ingest.jobs.worker import Worker
from endoparse_ingest.live.session_manager import SessionManager
from endoparse_ingest.media.videos import VideoMaker
from endoparse_ingest.recordings.expiry import discard_abandoned
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.uploads import UploadReceiver
from endoparse_ingest.servicer import IngestServicer, RecordingServicer
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.service_context import ServiceContext


def start(context: ServiceContext) -> None:
    settings, supervisor = context.settings, context.supervisor
    store = RecordingStore(context.database, context.storage)
    supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_ingest"))
    context.database.refill_reserve()
    registry = RegistryServiceStub(context.channel(settings.report_address))
    queue = JobQueue(context.database, settings.lease_seconds)
    if context.is_single_process:
        queue.restart_all()
    sessions = SessionManager(context, store, registry)
    decoders = DecoderPool(supervisor, sessions.has_live_rooms)
    worker = Worker(context, store, decoders, queue, registry)

    uploads, videos = (
        UploadReceiver(store, decoders, registry, settings),
        VideoMaker(context, store, decoders),
    )
    context.server.add(
        RecordingServicer(store, uploads, sessions, registry),
        IngestServicer(store, decoders, videos, settings),
    )
    for lane in Lane:
        for _ in range(settings.decode_workers):
            supervisor.repeat(f"decode-{lane}", partial(worker.step, lane), idle_seconds=0.25)
    supervisor.repeat("leases", queue.renew, idle_seconds=settings.lease_seconds / 4)
    supervisor.repeat("spare-decoders", decoders.end_spare_processes, idle_seconds=10)
    supervisor.repeat("live-sender", sessions.sender.step, idle_seconds=0)
    supervisor.repeat("live-sessions", sessions.supervise, idle_seconds=1)

    def discard_old_uploads() -> None:
        discard_abandoned(store, settings.retention_cutoff_epoch_seconds)

    supervisor.repeat("retention", discard_old_uploads, idle_seconds=5)
    supervisor.repeat("disk-reserve", context.database.refill_reserve, idle_seconds=5)
