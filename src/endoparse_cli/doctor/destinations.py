"""Checks that the settings of the delivery destinations are valid. No destination is called."""

from collections.abc import Iterator

from endoparse_cli.doctor.result import CheckResult
from endoparse_cli.doctor.settings import parse
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_runtime.settings import ServiceSettings


def check(_: ServiceSettings) -> Iterator[CheckResult]:
    delivery, faults = parse(DeliverySettings)
    if delivery is None:
        yield from faults
    elif not delivery.destinations:
        yield CheckResult("none is set, so no report is sent anywhere")
    else:
        for each in delivery.destinations:
            yield CheckResult(
                f"{each.name} gets {each.when} reports by {each.kind}; it was not called"
            )
