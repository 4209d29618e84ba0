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

_SERVICERS = (
    AccessServicer,
    ClipServicer,
    DeliveryServicer,
    EndoscopistServicer,
    ExternalFindingServicer,
    FeatureServicer,
    HistologyServicer,
    ListServicer,
    MediaServicer,
    OrderServicer,
    ProcedureServicer,
    QualityServicer,
    RegistryServicer,
    RoomServicer,
    StatementServicer,
)


def start(context: ServiceContext) -> None:
    components, server, supervisor = Components(context), context.server, context.supervisor
    supervisor.retry_on_outage(lambda: context.database.migrate("endoparse_report"))
    supervisor.retry_on_outage(lambda: store_manifests(context.database, context.catalog))
    server.set_admission(partial(admit, context.database))
    server.add(*(servicer(components) for servicer in _SERVICERS))
    server.add(ModelServicer(context, components.models), BundleServicer(components.models))
    context.bus.subscribe(FINDINGS, Consumer(components).handle)
    _start_upkeep(context, components)
    _start_expiry(context, components)
    _start_delivery(context, components)


def _start_upkeep(context: ServiceContext, components: Components) -> None:
    repeat, database = context.supervisor.repeat, context.database
    repeat("status-poller", components.poller.poll, idle_seconds=0)
    repeat("pending-tasks", components.tasks.perform, idle_seconds=1)
    repeat("trims", components.tasks.perform_trims, idle_seconds=1)
    repeat("cecum-reviews", partial(count_new_reviews, database), idle_seconds=60)
    settle = partial(settle_next, database, components.joining, components.stills)
    repeat("clips", settle, idle_seconds=0.5)


def _start_expiry(context: ServiceContext, components: Components) -> None:
    repeat, database, settings = context.supervisor.repeat, context.database, context.settings

    def expire_recording() -> bool:
        cutoff_seconds = settings.retention_cutoff_epoch_seconds
        return expire_oldest(components.store, components.media, cutoff_seconds)

    order_days = settings.order_retention_days
    repeat("retention", expire_recording, idle_seconds=5)
    repeat("orders", partial(expire_orders, database, order_days), idle_seconds=60)
    repeat("stills", partial(expire_stills, database, order_days), idle_seconds=60)
    repeat("removed-bundles", components.models.delete_removed_files, idle_seconds=3600)


def _start_delivery(context: ServiceContext, components: Components) -> None:
    repeat, database = context.supervisor.repeat, context.database
    settings = components.delivery_settings
    names = [each.name for each in settings.destinations]
    repeat("gauges", partial(update_gauges, database, names), idle_seconds=5)
    for destination in settings.destinations:
        sender = Sender(database, components.media, destination, settings.delivery_patience_seconds)
        repeat(f"deliver-{destination.name}", sender.step, idle_seconds=0.5)
