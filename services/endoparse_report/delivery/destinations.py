"""The operator's list of destinations."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field

from endoparse_report.delivery.fhir import FhirDestination
from endoparse_report.delivery.mllp import MllpDestination
from endoparse_report.delivery.webhook import WebhookDestination

Destination: TypeAlias = Annotated[
    MllpDestination | FhirDestination | WebhookDestination, Field(discriminator="kind")
]


def _named_apart(destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
    if len({each.name for each in destinations}) < len(destinations):
        raise ValueError("each destination needs a name of its own")
    return destinations


# The type of the setting. Its model must set `hide_input_in_errors`, or an error quotes secrets.
Destinations: TypeAlias = Annotated[tuple[Destination, ...], AfterValidator(_named_apart)]
