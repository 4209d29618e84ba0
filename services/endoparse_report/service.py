"""Starting the report service."""

from endoparse_report.analysis.consumer import Consumer
from endoparse_report.analysis.manifests import remember_manifests
from endoparse_report.components import Parts
from endoparse_report.delivery.sender import Sender
from endoparse_report.gauges import measure
from endoparse_report.removal.retention import expire_oldest
from endoparse_report.servicers.access import AccessServicer
from endoparse_report.servicers.deliveries import DeliveryServicer
from endoparse_report.servicers.media import MediaServicer
from endoparse_report.servicers.procedures import ProcedureServicer
from endoparse_report.servicers.quality import QualityServicer
from endoparse_report.servicers.registry import RegistryServicer
from endoparse_runtime.messaging.bus import FINDINGS
from endoparse_runtime.service_context import ServiceContext


def start(context: ServiceContext) -> None:
    parts, server, supervisor = Parts(context), context.server, context.supervisor
    supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_report"))
    supervisor.retry_on_outage(lambda: remember_manifests(context.database, context.catalog))
    server.add(ProcedureServicer(parts), MediaServicer(parts), QualityServicer(parts))
    server.add(DeliveryServicer(parts), AccessServicer(parts), RegistryServicer(parts))
    context.bus.subscribe(FINDINGS, Consumer(parts).handle)
    supervisor.repeat("lookout", parts.lookout.look, idle_seconds=0)
    supervisor.repeat("chores", parts.chores.do, idle_seconds=1)
    supervisor.repeat("trims", parts.chores.do_trims, idle_seconds=1)

    def expire() -> bool:
        cutoff_seconds = context.settings.retention_cutoff_epoch_seconds
        return expire_oldest(parts.procedures, parts.media, cutoff_seconds)

    supervisor.repeat("retention", expire, idle_seconds=5)
    names = [each.name for each in parts.delivery_settings.destinations]
    supervisor.repeat("gauges", lambda: measure(context.database, names), idle_seconds=5)
    patience_seconds = parts.delivery_settings.delivery_patience_seconds
    for destination in parts.delivery_settings.destinations:
        sender = Sender(context.database, parts.media, destination, patience_seconds)
        supervisor.repeat(f"deliver-{destination.name}", sender.step, idle_seconds=0.5)
