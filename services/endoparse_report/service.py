"""Starting the report service."""

from pathlib import Path

from endoparse_api.v1.access_pb2_grpc import add_AccessServiceServicer_to_server
from endoparse_api.v1.internal_pb2_grpc import add_RegistryServiceServicer_to_server
from endoparse_api.v1.procedures_pb2_grpc import add_ProcedureServiceServicer_to_server
from endoparse_report.consumer import Consumer
from endoparse_report.manifests import remember_manifests
from endoparse_report.parts import Parts
from endoparse_report.servicers.access import AccessServicer
from endoparse_report.servicers.procedures import ProcedureServicer
from endoparse_report.servicers.registry import RegistryServicer
from endoparse_runtime.bus import FINDINGS
from endoparse_runtime.surroundings import Surroundings


def start(around: Surroundings) -> None:
    parts, server, lifetime = Parts(around), around.server, around.lifetime
    lifetime.outlast(lambda: around.database.migrate(Path(__file__).parent))
    lifetime.outlast(lambda: remember_manifests(around.database, around.catalog))
    server.add("ProcedureService", add_ProcedureServiceServicer_to_server, ProcedureServicer(parts))
    server.add("AccessService", add_AccessServiceServicer_to_server, AccessServicer(parts))
    server.add("RegistryService", add_RegistryServiceServicer_to_server, RegistryServicer(parts))
    around.bus.subscribe(FINDINGS, Consumer(parts.runs, parts.events, parts.authoring).handle)
    lifetime.repeat("chores", parts.chores.do, idle_seconds=1)
