"""Checks that Triton runs each bundle's encoder, with the same output as a local run of it."""

from collections.abc import Iterator
from functools import partial

from endoparse.errors import RefusedError
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse_api.errors import ApiError
from endoparse_api.v1.bundles_pb2 import ListNeededBundlesRequest
from endoparse_api.v1.bundles_pb2_grpc import BundleServiceStub
from endoparse_cli.doctor import bundles
from endoparse_cli.doctor.result import CheckResult
from endoparse_embedding.encoder_loader import triton_name
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.rpc.client import connect
from endoparse_runtime.settings import ServiceSettings


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    triton = TritonEncoder(settings)
    with connect(settings.report_address, settings) as channel:
        report = BundleServiceStub(channel)
        try:
            catalog = ModelCatalog(settings.models, report)
            for bundle in _bundles(catalog, report):
                yield _compare(triton, triton_name(catalog, bundle), bundle)
        except RefusedError as error:
            yield CheckResult(str(error), bundles.FIX)
            return
        except ApiError as error:
            fix = "start it, or correct ENDOPARSE_TRITON_ADDRESS and the TLS settings"
            yield CheckResult(f"{settings.triton_address}: {error}", fix)
            return
    if triton.refuses_loading():
        fix = "start Triton with --model-control-mode=explicit and --load-model=*"
        yield CheckResult("Triton would refuse the encoder of an installed bundle", fix)


def _bundles(catalog: ModelCatalog, report: BundleServiceStub) -> Iterator[Bundle]:
    yield from catalog.bundles
    try:
        needed = report.ListNeededBundles(ListNeededBundlesRequest())
        installed = [catalog.by_served_name(model) for model in needed.models]
    except ApiError:
        # The check of the report service says what is wrong.
        return
    yield from installed


def _compare(triton: TritonEncoder, name: str, bundle: Bundle) -> CheckResult:
    model = bundle.served_name
    try:
        if Encoder(bundle).agrees_with(partial(triton, name)):
            return CheckResult(f"{model} gives the same numbers as on this machine")
    except ApiError as error:
        if error.is_outage:
            raise
        fix = "start the embedding service, which loads it; its log says why if it cannot"
        return CheckResult(f"{model}: {error}", fix)
    fix = "restart Triton, and run the encoder at full precision"
    return CheckResult(f"{model} gives other numbers on Triton than on this machine", fix)
