"""Checks that Triton runs each bundle's encoder, with the same output as a local run of it."""

from collections.abc import Iterator
from functools import partial

from endoparse.errors import RefusedError
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.encoder import Encoder
from endoparse_api.errors import ApiError
from endoparse_cli.doctor import bundles
from endoparse_cli.doctor.result import CheckResult
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    triton = TritonEncoder(settings)
    for model in settings.models:
        try:
            yield _compare(triton, load_bundle(model))
        except RefusedError as error:
            yield CheckResult(str(error), bundles.FIX)
        except ApiError as error:
            if error.is_outage:
                fix = "start it, or correct ENDOPARSE_TRITON_ADDRESS and the TLS settings"
                yield CheckResult(f"{settings.triton_address}: {error}", fix)
                return
            yield CheckResult(
                str(error), "put the bundle in Triton's repository, and restart Triton"
            )


def _compare(triton: TritonEncoder, bundle: Bundle) -> CheckResult:
    name = bundle.served_name
    if Encoder(bundle).agrees_with(partial(triton, name)):
        return CheckResult(f"{name} gives the same numbers as on this machine")
    fix = "copy the bundle into Triton's repository again, and run it at full precision"
    return CheckResult(f"{name} gives other numbers on Triton than on this machine", fix)
