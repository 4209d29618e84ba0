"""Whether Triton runs each offered encoder, and gets what this process gets."""

from collections.abc import Iterator
from functools import partial

from endoparse.errors import RefusedError
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.encoder import Encoder
from endoparse_api.errors import ApiError
from endoparse_cli.doctor import bundles
from endoparse_cli.doctor.finding import Finding
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings


def check(settings: ServiceSettings) -> Iterator[Finding]:
    triton = TritonEncoder(settings)
    for model in settings.models:
        try:
            yield _compare(triton, load_bundle(model))
        except RefusedError as error:
            yield Finding(str(error), bundles.FIX)
        except ApiError as error:
            if error.is_outage:
                fix = "start it, or correct ENDOPARSE_TRITON_ADDRESS and the TLS settings"
                yield Finding(f"{settings.triton_address}: {error}", fix)
                return
            yield Finding(str(error), "put the bundle in Triton's repository, and restart Triton")


def _compare(triton: TritonEncoder, bundle: Bundle) -> Finding:
    name = bundle.served_name
    if Encoder(bundle).agrees_with(partial(triton, name)):
        return Finding(f"{name} gives what the encoder gives here")
    fix = "copy the bundle into Triton's repository again, and run it at full precision"
    return Finding(f"{name} gives other numbers than the encoder gives here", fix)
