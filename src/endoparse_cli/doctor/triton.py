"""Whether Triton runs each offered encoder, and gets what this process gets."""

from collections.abc import Iterator

import numpy as np

from endoparse.arrays import Image
from endoparse.errors import RefusedError
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.encoder import Encoder
from endoparse_api.errors import ApiError
from endoparse_cli.doctor import bundles
from endoparse_cli.doctor.finding import Finding
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings

# Of the largest output. It leaves room for a GPU's other order of sums.
_TOLERANCE = 0.01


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
    name, pictures = bundle.served_name, _pictures(bundle.manifest.encoder.preprocessing.side_px)
    outputs = zip(triton(name, pictures), Encoder(bundle).encode(list(pictures)), strict=True)
    if all(
        np.shape(theirs) == ours.shape
        and np.allclose(theirs, ours, rtol=0, atol=_TOLERANCE * np.abs(ours).max())
        for theirs, ours in outputs
    ):
        return Finding(f"{name} gives what the encoder gives here")
    fix = "copy the bundle into Triton's repository again, and run it at full precision"
    return Finding(f"{name} gives other numbers than the encoder gives here", fix)


def _pictures(side_px: int) -> Image:
    """Noise in two tints, so that swapped channels or rows of a batch would show."""
    limits = np.array([(256, 128, 64), (32, 96, 192)]).reshape(2, 1, 1, 3)
    return np.random.default_rng(0).integers(limits, size=(2, side_px, side_px, 3)).astype(np.uint8)
