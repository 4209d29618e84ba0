"""`ModelService`: the bundles on offer, and the default."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.bundle_archive import pack_bundle
from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.models import DefaultChange, ModelState, NewDefault
from endoparse_api.v1 import models_pb2 as api
from endoparse_api.v1.models_pb2_grpc import ModelServiceServicer
from endoparse_report.access.audit import Action, record_access
from endoparse_report.models.cecum_reviews import compute_figures
from endoparse_report.models.installation import install
from endoparse_report.models.registry import CHUNK_BYTES, ModelRegistry
from endoparse_runtime.rpc.server import calling_actor
from endoparse_runtime.service_context import ServiceContext

# How long an installation waits for Triton. A proxy usually gives a call a minute.
_LOADING_SECONDS = 40


class ModelServicer(ModelServiceServicer):
    def __init__(self, service: ServiceContext, registry: ModelRegistry) -> None:
        self._service, self._registry = service, registry

    def GetRollout(self, request: api.GetRolloutRequest, context: ServicerContext) -> api.Rollout:
        return to_message(self._registry.offer().rollout(), api.Rollout)

    def GetReviewFigures(
        self, request: api.GetReviewFiguresRequest, context: ServicerContext
    ) -> api.ReviewFigures:
        figures = compute_figures(self._service.database, self._registry.offer())
        return to_message(figures, api.ReviewFigures)

    def InstallModel(
        self, request_iterator: Iterator[api.InstallModelRequest], context: ServicerContext
    ) -> api.ModelDetails:
        chunks = (each.content for each in request_iterator)
        model = install(self._service, self._registry, chunks, calling_actor(context))
        deadline = time.monotonic() + _LOADING_SECONDS
        while True:
            offer = self._registry.offer()
            bundle = offer.require(model)
            if bundle.state is not ModelState.LOADING or time.monotonic() > deadline:
                return to_message(offer.details(bundle), api.ModelDetails)
            self._service.supervisor.pause(0.25)

    def DownloadModel(
        self, request: api.DownloadModelRequest, context: ServicerContext
    ) -> Iterator[api.BundleChunk]:
        model = self._registry.offer().require(request.name).served_name
        record_access(self._service.database, calling_actor(context), Action.READ_MODEL, model)
        for content in self._read_archive(model):
            yield api.BundleChunk(content=content)

    def SetDefaultModel(
        self, request: api.SetDefaultModelRequest, context: ServicerContext
    ) -> api.Rollout:
        offer = self._registry.set_default(to_record(request, NewDefault), calling_actor(context))
        return to_message(offer.rollout(), api.Rollout)

    def RollBackModel(
        self, request: api.RollBackModelRequest, context: ServicerContext
    ) -> api.Rollout:
        offer = self._registry.roll_back(to_record(request, DefaultChange), calling_actor(context))
        return to_message(offer.rollout(), api.Rollout)

    def DeleteModel(self, request: api.DeleteModelRequest, context: ServicerContext) -> Empty:
        self._registry.remove(request.name, calling_actor(context))
        return Empty()

    def _read_archive(self, model: str) -> Iterator[bytes]:
        if bundle := self._registry.configured.get(model):
            with tempfile.TemporaryFile() as archive:
                pack_bundle(bundle, archive)
                archive.seek(0)
                yield from iter(partial(archive.read, CHUNK_BYTES), b"")
        else:
            yield from takewhile(bool, (self._registry.read_chunk(model, n) for n in count()))
