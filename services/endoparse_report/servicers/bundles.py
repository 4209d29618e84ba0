"""`BundleService`: the internal calls by which other services get installed bundles."""

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from endoparse_api.resources.models import ModelState
from endoparse_api.v1 import bundles_pb2 as internal
from endoparse_api.v1.bundles_pb2_grpc import BundleServiceServicer
from endoparse_report.models.registry import ModelRegistry


class BundleServicer(BundleServiceServicer):
    def __init__(self, registry: ModelRegistry) -> None:
        self._registry = registry

    def ListNeededBundles(
        self, request: internal.ListNeededBundlesRequest, context: ServicerContext
    ) -> internal.NeededBundles:
        needed = self._registry.needed()
        loading = [model for model, state in needed.items() if state is ModelState.LOADING]
        return internal.NeededBundles(models=needed, loading=loading)

    def ReadBundle(
        self, request: internal.ReadBundleRequest, context: ServicerContext
    ) -> internal.ReadBundleResponse:
        content = self._registry.read_chunk(request.model, request.number)
        return internal.ReadBundleResponse(content=content)

    def RecordLoading(
        self, request: internal.RecordLoadingRequest, context: ServicerContext
    ) -> Empty:
        self._registry.record_loading(request.model, request.problem or None)
        return Empty()
