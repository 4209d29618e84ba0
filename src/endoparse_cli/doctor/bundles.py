"""Checks that each bundle in ENDOPARSE_MODELS exists and matches its checksums."""

from collections.abc import Iterator

from endoparse.errors import RefusedError
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse_cli.doctor.result import CheckResult
from endoparse_runtime.settings import ServiceSettings

FIX = "copy the bundle's folder again, or correct ENDOPARSE_MODELS"


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    for model in settings.models:
        try:
            bundle = load_bundle(model)
            for file in bundle.manifest.files:
                bundle.read(file)
        except RefusedError as error:
            yield CheckResult(str(error), FIX)
        else:
            yield CheckResult(f"{bundle.served_name} matches its checksums")


def check_for_serve(settings: ServiceSettings) -> Iterator[CheckResult]:
    yield from (results := list(check(settings)))
    if not any(each.fix for each in results):
        try:
            Encoder(load_bundle(settings.models[0]), settings.encoder_device)
        except ValueError as error:
            yield CheckResult(
                str(error), "fix the GPU setup, or set ENDOPARSE_ENCODER_DEVICE to cpu"
            )
