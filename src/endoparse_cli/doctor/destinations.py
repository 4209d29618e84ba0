"""Checks the settings of the delivery destinations, and calls each PACS and token server."""

from collections.abc import Iterator

from endoparse_cli.doctor.result import CheckResult
from endoparse_cli.doctor.settings import parse
from endoparse_report.delivery.base import BaseDestination
from endoparse_report.delivery.destinations import DeliverySettings
from endoparse_report.delivery.errors import DeliveryError
from endoparse_runtime.settings import ServiceSettings


def check(_: ServiceSettings) -> Iterator[CheckResult]:
    delivery, faults = parse(DeliverySettings)
    if delivery is None:
        yield from faults
    elif not delivery.destinations:
        yield CheckResult("none is set, so no report is sent anywhere")
    else:
        for each in delivery.destinations:
            yield _check_one(each, f"{each.name} gets {each.when} reports by {each.kind}")


def _check_one(destination: BaseDestination, description: str) -> CheckResult:
    try:
        return CheckResult(f"{description}; {destination.check()}")
    except DeliveryError as error:
        fix = "correct its entry in ENDOPARSE_DESTINATIONS, or have its administrator admit it"
        return CheckResult(f"{description}, but {error}", fix)
