"""The operator's list of destinations."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, PositiveFloat
from pydantic_settings import BaseSettings, SettingsConfigDict

from endoparse_report.delivery.dicom.destination import DicomDestination
from endoparse_report.delivery.fhir import FhirDestination
from endoparse_report.delivery.mllp import MllpDestination
from endoparse_report.delivery.webhook import WebhookDestination

Destination: TypeAlias = Annotated[
    MllpDestination | FhirDestination | DicomDestination | WebhookDestination,
    Field(discriminator="kind"),
]


def _require_unique_names(destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
    if len({each.name for each in destinations}) < len(destinations):
        raise ValueError("each destination needs a name of its own")
    return destinations


Destinations: TypeAlias = Annotated[tuple[Destination, ...], AfterValidator(_require_unique_names)]


class DeliverySettings(BaseSettings):
    # Errors hide the input, because it may hold a secret.
    model_config = SettingsConfigDict(
        env_prefix="ENDOPARSE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    destinations: Destinations = ()
    # How long a delivery is retried before it is parked.
    delivery_patience_seconds: PositiveFloat = 24 * 3600
