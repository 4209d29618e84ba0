"""The report service's parts, put together."""

from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_report.authoring import Authoring
from endoparse_report.chores import Chores
from endoparse_report.events import Events
from endoparse_report.exports import Exports
from endoparse_report.keys import KeyStore
from endoparse_report.procedures import Procedures
from endoparse_report.runs import Runs
from endoparse_runtime.surroundings import Surroundings


class Parts:
    def __init__(self, around: Surroundings) -> None:
        settings = around.settings
        ingest = IngestServiceStub(around.channel(settings.ingest_address))
        temporal = TemporalServiceStub(around.channel(settings.temporal_address))
        self.database, self.catalog = around.database, around.catalog
        self.procedures = Procedures(self.database)
        self.runs = Runs(self.procedures, self.catalog)
        self.events = Events(self.procedures, around.lifetime)
        self.authoring = Authoring(self.procedures, temporal, settings.max_outside_seconds)
        self.exports = Exports(ingest)
        self.chores = Chores(self.database, ingest, temporal)
        self.keys = KeyStore(self.database)
