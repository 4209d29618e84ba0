"""Whether the destinations' settings hold together. No receiver is called."""

from collections.abc import Iterator

from endoparse_cli.doctor.finding import Finding
from endoparse_cli.doctor.settings import parse
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_runtime.settings import ServiceSettings


def check(_: ServiceSettings) -> Iterator[Finding]:
    delivery, faults = parse(DeliverySettings)
    if delivery is None:
        yield from faults
    elif not delivery.destinations:
        yield Finding("none is set, so no report is sent anywhere")
    else:
        for each in delivery.destinations:
            yield Finding(f"{each.name} gets {each.when} reports by {each.kind}; it was not called")
