"""Starting the report service."""

from endoparse_report.consumer import Consumer
from endoparse_report.delivery.sender import Sender
from endoparse_report.gauges import measure
from endoparse_report.manifests import remember_manifests
from endoparse_report.parts import Parts
from endoparse_report.retention import expire_oldest
from endoparse_report.servicers.access import AccessServicer
from endoparse_report.servicers.deliveries import DeliveryServicer
from endoparse_report.servicers.media import MediaServicer
from endoparse_report.servicers.procedures import ProcedureServicer
from endoparse_report.servicers.quality import QualityServicer
from endoparse_report.servicers.registry import RegistryServicer
from endoparse_runtime.bus import FINDINGS
from endoparse_runtime.surroundings import Surroundings


def start(around: Surroundings) -> None:
    parts, server, lifetime = Parts(around), around.server, around.lifetime
    lifetime.outlast(lambda: around.database.migrate("endoparse_report"))
    lifetime.outlast(lambda: remember_manifests(around.database, around.catalog))
    server.add(ProcedureServicer(parts), MediaServicer(parts), QualityServicer(parts))
    server.add(DeliveryServicer(parts), AccessServicer(parts), RegistryServicer(parts))
    around.bus.subscribe(FINDINGS, Consumer(parts).handle)
    lifetime.repeat("lookout", parts.lookout.look, idle_seconds=0)
    lifetime.repeat("chores", parts.chores.do, idle_seconds=1)
    lifetime.repeat("trims", parts.chores.do_trims, idle_seconds=1)

    def expire() -> bool:
        cutoff_seconds = around.settings.retention_cutoff_epoch_seconds
        return expire_oldest(parts.procedures, parts.media, cutoff_seconds)

    lifetime.repeat("retention", expire, idle_seconds=5)
    names = [each.name for each in parts.delivery_settings.destinations]
    lifetime.repeat("gauges", lambda: measure(around.database, names), idle_seconds=5)
    patience_seconds = parts.delivery_settings.delivery_patience_seconds
    for destination in parts.delivery_settings.destinations:
        sender = Sender(around.database, parts.media, destination, patience_seconds)
        lifetime.repeat(f"deliver-{destination.name}", sender.step, idle_seconds=0.5)
