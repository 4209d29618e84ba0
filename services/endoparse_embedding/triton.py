"""The encoder as Triton serves it."""

import time

from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from endoparse.arrays import Image
from endoparse.models.encoder import Encoded
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_runtime.errors import outage
from endoparse_runtime.rpc.client import CHANNEL_OPTIONS
from endoparse_runtime.settings import ServiceSettings

_TIMEOUT_SECONDS = 60
# A Triton that is starting or stopping briefly answers that it has no such model.
_PAUSES_SECONDS = (0.5, 1.0, 2.0)
_KNOWN_BAD_SECONDS = 10
_OUTAGES = ("StatusCode.UNAVAILABLE", "StatusCode.DEADLINE_EXCEEDED", "StatusCode.CANCELLED")


class TritonEncoder:
    def __init__(self, settings: ServiceSettings) -> None:
        self._bad_until_seconds: dict[str, float] = {}
        self._client = triton.InferenceServerClient(
            settings.triton_address,
            ssl=bool(settings.triton_tls_ca_file),
            root_certificates=settings.triton_tls_ca_file,
            private_key=settings.triton_tls_key_file,
            certificate_chain=settings.triton_tls_cert_file,
            # Triton hangs up on a client that pings it this often.
            channel_args=[each for each in CHANNEL_OPTIONS if "keepalive" not in each[0]],
        )

    def __call__(self, model: str, pictures: Image) -> Encoded:
        """Raises an outage while Triton is down, and `BAD_BUNDLE` if it cannot run this model."""
        tensor = triton.InferInput("pictures", list(pictures.shape), "UINT8")
        tensor.set_data_from_numpy(pictures)
        # A room goes on sending after its run has failed, and other rooms wait for each answer.
        is_known_bad = time.monotonic() < self._bad_until_seconds.get(model, 0)
        pauses_seconds = iter(() if is_known_bad else _PAUSES_SECONDS)
        while True:
            try:
                result = self._client.infer(model, [tensor], client_timeout=_TIMEOUT_SECONDS)
                return Encoded(result.as_numpy("embeddings"), result.as_numpy("probabilities"))
            except InferenceServerException as error:
                if _is_passing(error) or not self._is_live():
                    raise outage("Triton is not answering") from error
                if (pause_seconds := next(pauses_seconds, None)) is None:
                    self._bad_until_seconds[model] = time.monotonic() + _KNOWN_BAD_SECONDS
                    message = f"Triton cannot run {model}: {error.message()[:200]}"
                    raise ApiError(ErrorReason.BAD_BUNDLE, message) from error
                time.sleep(pause_seconds)

    def _is_live(self) -> bool:
        try:
            return bool(self._client.is_server_live(client_timeout=5))
        except InferenceServerException:
            return False


def _is_passing(error: InferenceServerException) -> bool:
    """Whether one replica is down or unloading. Asking if Triton is live may reach another."""
    if "is not found" in error.message():
        return False
    return error.status() in _OUTAGES or "has no available versions" in error.message()
