"""Whether each offered bundle is there and whole."""

from collections.abc import Iterator

from endoparse.errors import RefusedError
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse_cli.doctor.finding import Finding
from endoparse_runtime.settings import ServiceSettings

FIX = "copy the bundle's folder again, or correct ENDOPARSE_MODELS"


def check(settings: ServiceSettings) -> Iterator[Finding]:
    for model in settings.models:
        try:
            bundle = load_bundle(model)
            for file in bundle.manifest.files:
                bundle.read(file)
        except RefusedError as error:
            yield Finding(str(error), FIX)
        else:
            yield Finding(f"{bundle.served_name} matches its checksums")


def check_for_serve(settings: ServiceSettings) -> Iterator[Finding]:
    yield from (findings := list(check(settings)))
    if not any(each.fix for each in findings):
        try:
            Encoder(load_bundle(settings.models[0]), settings.encoder_device)
        except ValueError as error:
            yield Finding(str(error), "mend that, or set ENDOPARSE_ENCODER_DEVICE to cpu")
