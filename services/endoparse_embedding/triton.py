"""Runs a bundle's encoder on Triton, and tells an outage from a model that Triton cannot run."""

import time
from collections.abc import Iterable

from grpc import StatusCode
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from endoparse.arrays import Image
from endoparse.models.encoder import Encoded
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_runtime.errors import outage
from endoparse_runtime.rpc.client import CHANNEL_OPTIONS
from endoparse_runtime.settings import ServiceSettings

_TIMEOUT_SECONDS = 60
# The first retries are immediate, as a restarted replica lacks an installed encoder for a while.
_RETRY_PAUSES_SECONDS = (0, 0, 0.1, 0.4, 1.0, 2.0)
# How long a model that has failed gets no retries. A live room goes on sending frames after its
# run has failed, and every other room would wait through the pauses for each of those frames.
_KNOWN_BAD_SECONDS = 10
# Triton's client gives status codes as strings.
_NOT_FOUND = str(StatusCode.NOT_FOUND)
NO_ANSWER = set(
    map(str, (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.CANCELLED))
)


class TritonEncoder:
    def __init__(self, settings: ServiceSettings, *options: tuple[str, str]) -> None:
        self._bad_until_seconds: dict[str, float] = {}
        self._client = triton.InferenceServerClient(
            settings.triton_address,
            ssl=bool(settings.triton_tls_ca_file),
            root_certificates=settings.triton_tls_ca_file,
            private_key=settings.triton_tls_key_file,
            certificate_chain=settings.triton_tls_cert_file,
            # Triton disconnects a client that sends keepalive pings as often as the services do.
            channel_args=[
                *(each for each in CHANNEL_OPTIONS if "keepalive" not in each[0]),
                *options,
            ],
        )

    def __call__(self, model: str, pictures: Image) -> Encoded:
        """Raises an outage while Triton is down, and `BAD_BUNDLE` if it cannot run this model."""
        is_known_bad = time.monotonic() < self._bad_until_seconds.get(model, 0)
        try:
            return self._infer(model, pictures, () if is_known_bad else _RETRY_PAUSES_SECONDS)
        except InferenceServerException as error:
            if self._is_outage(model, error):
                raise outage("Triton is not answering") from error
            self._bad_until_seconds[model] = time.monotonic() + _KNOWN_BAD_SECONDS
            message = f"Triton cannot run {model}: {error.message()[:200]}"
            raise ApiError(ErrorReason.BAD_BUNDLE, message) from error

    def refuses_loading(self) -> bool:
        """Whether Triton was started without model control. Finding out changes nothing."""
        try:
            self._client.unload_model("no-such-model", client_timeout=5)
        except InferenceServerException as error:
            return is_control_refused(error)
        return False

    def _infer(self, model: str, pictures: Image, pauses_seconds: Iterable[float]) -> Encoded:
        """Retry a refused call after each pause. Replicas take turns, so another may accept it."""
        tensor = triton.InferInput("pictures", list(pictures.shape), "UINT8")
        tensor.set_data_from_numpy(pictures)
        remaining = iter(pauses_seconds)
        while True:
            try:
                result = self._client.infer(model, [tensor], client_timeout=_TIMEOUT_SECONDS)
                return Encoded.from_outputs(*map(result.as_numpy, Encoded._fields))
            except InferenceServerException as error:
                if error.status() in NO_ANSWER or (pause_seconds := next(remaining, None)) is None:
                    raise
                time.sleep(pause_seconds)

    def _is_outage(self, model: str, error: InferenceServerException) -> bool:
        """Whether the failed call may succeed later.

        The status alone cannot tell: a replica that is stopping answers NOT_FOUND, as does one that
        never had the model. The readiness call can, because it fails on a stopping replica. If it
        reaches another replica instead, and that one has the model, the model is sound too.
        """
        try:
            is_ready = self._client.is_model_ready(model, client_timeout=5)
        except InferenceServerException:
            return True
        return bool(is_ready) and error.status() in {_NOT_FOUND, *NO_ANSWER}


def is_control_refused(error: InferenceServerException) -> bool:
    """Only the message tells this refusal from an outage, as both have the status UNAVAILABLE."""
    return "is not allowed" in error.message()
