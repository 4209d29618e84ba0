"""Starts the report service."""

from functools import partial

from endoparse_report.access.own_exams import admit
from endoparse_report.analysis.consumer import Consumer
from endoparse_report.analysis.manifests import store_manifests
from endoparse_report.clips.removal import expire_stills
from endoparse_report.clips.settling import settle_next
from endoparse_report.components import Components
from endoparse_report.delivery.sender import Sender
from endoparse_report.gauges import update_gauges
from endoparse_report.models.cecum_reviews import count_new_reviews
from endoparse_report.removal.orders import expire_orders
from endoparse_report.removal.retention import expire_oldest
from endoparse_report.servicers.access import AccessServicer
from endoparse_report.servicers.bundles import BundleServicer
from endoparse_report.servicers.clips import ClipServicer
from endoparse_report.servicers.deliveries import DeliveryServicer
from endoparse_report.servicers.endoscopists import EndoscopistServicer
from endoparse_report.servicers.external_findings import ExternalFindingServicer
from endoparse_report.servicers.features import FeatureServicer
from endoparse_report.servicers.lists import ListServicer
from endoparse_report.servicers.media import MediaServicer
from endoparse_report.servicers.models import ModelServicer
from endoparse_report.servicers.orders import OrderServicer
from endoparse_report.servicers.procedures import ProcedureServicer
from endoparse_report.servicers.quality import QualityServicer
from endoparse_report.servicers.registry import RegistryServicer
from endoparse_report.servicers.rooms import RoomServicer
from endoparse_report.servicers.statements import HistologyServicer, StatementServicer
from endoparse_runtime.messaging.bus import FINDINGS
from endoparse_runtime.service_context import ServiceContext


def start(context: ServiceContext) -> None:
    components, server, supervisor = Components(context), context.server, context.supervisor
    supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_report"))
    supervisor.retry_on_outage(lambda: store_manifests(context.database, context.catalog))
    server.set_admission(partial(admit, context.database))
    server.add(
        ProcedureServicer(components), MediaServicer(components), QualityServicer(components)
    )
    server.add(
        DeliveryServicer(components), AccessServicer(components), RegistryServicer(components)
    )
    server.add(RoomServicer(components))
    server.add(FeatureServicer(components))
    server.add(ModelServicer(context, components.models), BundleServicer(components.models))
    server.add(StatementServicer(components))
    server.add(HistologyServicer(components))
    server.add(ExternalFindingServicer(components))
    server.add(EndoscopistServicer(components))
    server.add(ListServicer(components))
    server.add(OrderServicer(components))
    server.add(ClipServicer(components))
    context.bus.subscribe(FINDINGS, Consumer(components).handle)
    supervisor.repeat("status-poller", components.poller.poll, idle_seconds=0)
    supervisor.repeat("pending-tasks", components.tasks.perform, idle_seconds=1)
    supervisor.repeat("trims", components.tasks.perform_trims, idle_seconds=1)
    supervisor.repeat("cecum-reviews", lambda: count_new_reviews(context.database), idle_seconds=60)
    supervisor.repeat("removed-bundles", components.models.delete_removed_files, idle_seconds=3600)

    def expire() -> bool:
        cutoff_seconds = context.settings.retention_cutoff_epoch_seconds
        return expire_oldest(components.store, components.media, cutoff_seconds)

    supervisor.repeat("retention", expire, idle_seconds=5)
    order_days = context.settings.order_retention_days
    supervisor.repeat(
        "orders", lambda: expire_orders(context.database, order_days), idle_seconds=60
    )
    supervisor.repeat(
        "stills", lambda: expire_stills(context.database, order_days), idle_seconds=60
    )
    settle = partial(settle_next, context.database, components.joining, components.stills)
    supervisor.repeat("clips", settle, idle_seconds=0.5)
    names = [each.name for each in components.delivery_settings.destinations]
    supervisor.repeat("gauges", lambda: update_gauges(context.database, names), idle_seconds=5)
    patience_seconds = components.delivery_settings.delivery_patience_seconds
    for destination in components.delivery_settings.destinations:
        sender = Sender(context.database, components.media, destination, patience_seconds)
        supervisor.repeat(f"deliver-{destination.name}", sender.step, idle_seconds=0.5)
