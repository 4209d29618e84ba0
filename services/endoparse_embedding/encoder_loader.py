"""Keeps every Triton replica supplied with the encoders of the bundles in use.

A replica starts with the encoders of its image, and forgets any other when it restarts.
"""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from tritonclient.utils import InferenceServerException

from endoparse.arrays import Image
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoded
from endoparse_api.errors import ApiError
from endoparse_api.v1.bundles_pb2 import ListNeededBundlesRequest, RecordLoadingRequest
from endoparse_api.v1.bundles_pb2_grpc import BundleServiceStub
from endoparse_embedding.triton import NO_ANSWER, TritonEncoder, is_control_refused
from endoparse_embedding.triton_replicas import TritonReplica, find_replicas
from endoparse_runtime.errors import outage
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.settings import ServiceSettings

# Marks the models that were loaded for installed bundles. No other model is ever unloaded.
_PREFIX = "encoder."
_RETRY_FAILED_SECONDS = 60
_log = logging.getLogger(__name__)


def triton_name(catalog: ModelCatalog, bundle: Bundle) -> str:
    """Bundles with the same encoder share one Triton model."""
    same = (each.served_name for each in catalog.bundles if each.encoder_id == bundle.encoder_id)
    return next(same, _PREFIX + bundle.encoder_id)


class EncoderLoader:
    """Several embedding replicas may run one each. Loading a model twice does no harm."""

    def __init__(
        self, settings: ServiceSettings, catalog: ModelCatalog, report: BundleServiceStub
    ) -> None:
        self._settings, self._catalog, self._report = settings, catalog, report
        self._triton = TritonEncoder(settings)
        self._replicas: dict[str, TritonReplica] = {}
        # When and why a model last failed to load, by its name.
        self._failures: dict[str, tuple[float, str]] = {}
        self._lock = threading.Lock()

    def encode(self, model: str, pictures: Image) -> Encoded:
        """If Triton has restarted without the encoder, the run waits for it and does not fail."""
        name = triton_name(self._catalog, self._catalog.by_served_name(model))
        try:
            return self._triton(name, pictures)
        except ApiError as error:
            if error.is_outage:
                raise
        self.synchronize()
        return self._triton(name, pictures)

    def synchronize(self) -> None:
        """Load what each replica lacks, and tell the report service about new bundles."""
        with self._lock:
            needed = self._report.ListNeededBundles(ListNeededBundlesRequest())
            installed = {model: self._catalog.by_served_name(model) for model in needed.models}
            bundles = (*self._catalog.bundles, *installed.values())
            wanted = {triton_name(self._catalog, each): each for each in bundles}
            self._failures = {
                name: failure
                for name, failure in self._failures.items()
                if name in wanted and time.monotonic() - failure[0] < _RETRY_FAILED_SECONDS
            }
            answering = []
            for replica in self._connect():
                # A replica that does not answer is supplied when it does.
                with suppress(InferenceServerException):
                    self._supply(replica, wanted)
                    answering.append(replica)
            if not answering:
                raise outage("Triton is not answering")
            for model in needed.loading:
                problem = self._find_problem(installed[model], answering)
                self._report.RecordLoading(RecordLoadingRequest(model=model, problem=problem))

    def _connect(self) -> list[TritonReplica]:
        found = find_replicas(self._settings.triton_address)
        for address in self._replicas.keys() - found.keys():
            self._replicas.pop(address).close()
        for address in found.keys() - self._replicas.keys():
            self._replicas[address] = TritonReplica(self._settings, address, found[address])
        return list(self._replicas.values())

    def _supply(self, replica: TritonReplica, wanted: Mapping[str, Bundle]) -> None:
        loaded = replica.loaded()
        for name in loaded - wanted.keys():
            if name.startswith(_PREFIX):
                replica.unload(name)
        like = min((name for name in loaded if not name.startswith(_PREFIX)), default=None)
        for name in sorted(wanted.keys() - loaded - self._failures.keys()):
            try:
                # Another embedding replica may have loaded it while this one loaded the last.
                if name not in replica.loaded():
                    replica.load(name, wanted[name], like)
                    _log.info("loaded %s into a Triton replica", name)
            except InferenceServerException as error:
                if error.status() in NO_ANSWER and not is_control_refused(error):
                    raise
                self._failures[name] = time.monotonic(), " ".join(error.message().split())[:200]
                _log.warning("Triton cannot load %s: %s", name, self._failures[name][1])

    def _find_problem(self, bundle: Bundle, replicas: list[TritonReplica]) -> str:
        """Why the replicas cannot run the bundle's encoder. It is empty if they can."""
        name = triton_name(self._catalog, bundle)
        if failure := self._failures.pop(name, None):
            return f"Triton cannot load the encoder of {bundle.served_name}: {failure[1]}"
        side_px = bundle.manifest.encoder.preprocessing.side_px
        try:
            for replica in replicas:
                replica(name, np.zeros((2, side_px, side_px, 3), np.uint8))
        except ApiError as error:
            if error.is_outage:
                raise
            return error.message
        return ""
