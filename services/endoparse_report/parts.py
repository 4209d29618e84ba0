"""The report service's parts, put together."""

from endoparse.export.options import Options
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_report.authoring import Authoring
from endoparse_report.chores import Chores
from endoparse_report.delays import Delays
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.erasure import Erasure
from endoparse_report.events import Events
from endoparse_report.exclusions import Exclusions
from endoparse_report.keys import KeyStore
from endoparse_report.lookout import Lookout
from endoparse_report.matching import Matching
from endoparse_report.media import Media
from endoparse_report.procedures import Procedures
from endoparse_report.runs import Runs
from endoparse_report.splitting import Splitting
from endoparse_runtime.surroundings import Surroundings


class Parts:
    def __init__(self, around: Surroundings) -> None:
        settings = around.settings
        ingest = IngestServiceStub(around.channel(settings.ingest_address))
        temporal = TemporalServiceStub(around.channel(settings.temporal_address))
        self.database, self.catalog = around.database, around.catalog
        self.procedures = Procedures(self.database)
        self.runs = Runs(self.procedures, self.catalog)
        self.delays = Delays()
        self.lookout = Lookout(self.database, around.lifetime)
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
