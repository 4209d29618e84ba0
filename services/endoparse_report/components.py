"""The report service's parts, put together."""

from endoparse.export.options import Options
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_report.access.keys import KeyStore
from endoparse_report.analysis.delays import Delays
from endoparse_report.analysis.events import Events
from endoparse_report.analysis.runs import Runs
from endoparse_report.analysis.status_poller import Lookout
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.pending_tasks import Chores
from endoparse_report.procedures.exclusions import Exclusions
from endoparse_report.procedures.matching import Matching
from endoparse_report.procedures.splitting import Splitting
from endoparse_report.procedures.store import Procedures
from endoparse_report.removal.erasure import Erasure
from endoparse_report.review.authoring import Authoring
from endoparse_report.review.media import Media
from endoparse_runtime.service_context import ServiceContext


class Parts:
    def __init__(self, context: ServiceContext) -> None:
        settings = context.settings
        ingest = IngestServiceStub(context.channel(settings.ingest_address))
        temporal = TemporalServiceStub(context.channel(settings.temporal_address))
        self.database, self.catalog = context.database, context.catalog
        self.procedures = Procedures(self.database)
        self.runs = Runs(self.procedures, self.catalog)
        self.delays = Delays()
        self.lookout = Lookout(self.database, context.supervisor)
        self.events = Events(self.database, self.lookout)
        self.delivery_settings = DeliverySettings()
        outbox = Outbox(self.delivery_settings.destinations)
        self.authoring = Authoring(self.procedures, outbox, temporal, settings.max_outside_seconds)
        self.matching = Matching(self.procedures, outbox)
        self.splitting = Splitting(self.procedures, self.runs, outbox)
        self.exclusions = Exclusions(self.procedures, outbox)
        self.erasure = Erasure(self.procedures, outbox)
        self.media = Media(self.database, ingest, temporal)
        # Made now, so that a mistake in the site's codes stops the start and not an export.
        self.export_options = Options()
        self.chores = Chores(self.database, ingest, temporal)
        self.keys = KeyStore(self.database)
