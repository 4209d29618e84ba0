"""Creates the objects that the report service's servicers and background threads share."""

from endoparse.export.options import Options
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from endoparse_report.access.keys import KeyStore
from endoparse_report.analysis.backfills import Backfills
from endoparse_report.analysis.delays import DelayTracker
from endoparse_report.analysis.events import EventStore
from endoparse_report.analysis.runs import RunTracker
from endoparse_report.analysis.status_poller import StatusPoller
from endoparse_report.clips.joining import Joining
from endoparse_report.clips.stills import Stills
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.models.registry import ModelRegistry
from endoparse_report.orders.changes import OrderChanges
from endoparse_report.orders.patient_changes import PatientChanges
from endoparse_report.pending_tasks import PendingTasks
from endoparse_report.procedures.exclusions import Exclusions
from endoparse_report.procedures.matching import Matching
from endoparse_report.procedures.splitting import Splitting
from endoparse_report.procedures.store import ProcedureStore
from endoparse_report.removal.erasure import Erasure
from endoparse_report.review.authoring import Authoring
from endoparse_report.review.histology import HistologyStore
from endoparse_report.review.media import Media
from endoparse_report.room.button import CecumButton
from endoparse_runtime.service_context import ServiceContext


class Components:
    def __init__(self, context: ServiceContext) -> None:
        settings = context.settings
        ingest = IngestServiceStub(context.channel(settings.ingest_address))
        recordings = RecordingServiceStub(context.channel(settings.ingest_address))
        temporal = TemporalServiceStub(context.channel(settings.temporal_address))
        self.database, self.bus, self.temporal = context.database, context.bus, temporal
        self.store = ProcedureStore(self.database)
        self.tasks = PendingTasks(self.database, ingest, temporal)
        self.keys = KeyStore(self.database)

        self.models = ModelRegistry(self.database, context.catalog.bundles)
        self.runs = RunTracker(self.store, self.models)
        self.backfills = Backfills(self.store, self.models, temporal)
        self.delays = DelayTracker()
        self.poller = StatusPoller(self.database, context.supervisor)
        self.events = EventStore(self.database, self.poller)

        self.delivery_settings = DeliverySettings()
        outbox = Outbox(self.delivery_settings.destinations)
        # Read at startup, so that a mistake in the site's codes fails then and not in an export.
        self.export_options = Options()

        self.authoring = Authoring(self.store, outbox, temporal, settings.max_outside_seconds)
        self.cecum_button = CecumButton(self.store, self.authoring, recordings)
        self.histology = HistologyStore(self.store, outbox)
        self.media = Media(self.database, ingest, temporal, settings.max_outside_seconds)

        self.matching = Matching(self.store, outbox)
        self.orders = OrderChanges(self.store, outbox)
        self.patients = PatientChanges(self.store, outbox)
        self.joining = Joining(self.store, self.runs, outbox)
        self.stills = Stills(self.store, self.authoring, self.media)
        self.splitting = Splitting(self.store, self.runs, outbox)
        self.exclusions = Exclusions(self.store, outbox)
        self.erasure = Erasure(self.store, outbox)
