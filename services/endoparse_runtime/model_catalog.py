"""The bundles that a service can run: those in ENDOPARSE_MODELS, and the installed ones."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from endoparse.models.bundle import Bundle, load_bundle
from endoparse_api.bundle_archive import unpack_bundle
from endoparse_api.v1.bundles_pb2 import ReadBundleRequest
from endoparse_api.v1.bundles_pb2_grpc import BundleServiceStub
from endoparse_runtime.errors import outage


class ModelCatalog:
    """An installed bundle is fetched from the report service on first use, and then kept."""

    def __init__(
        self, models: Sequence[str], report: BundleServiceStub, cache: Path | None = None
    ) -> None:
        """Fetched bundles go into `cache`, which is emptied first, or into a temporary folder."""
        if cache:
            shutil.rmtree(cache, ignore_errors=True)
        self.bundles = [load_bundle(model) for model in models]
        self._report, self._cache = report, cache
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._fetching = threading.Lock()
        successors = {name: each for each in self.bundles for name in each.manifest.supersedes}
        self._by_name = successors | {each.served_name: each for each in self.bundles}

    def by_served_name(self, served_name: str) -> Bundle:
        """The bundle that a run started with, or else the one that supersedes it."""
        if served_name not in self._by_name:
            with self._fetching:
                if served_name not in self._by_name:
                    self._by_name[served_name] = self._fetch(served_name)
        return self._by_name[served_name]

    def _fetch(self, served_name: str) -> Bundle:
        try:
            with tempfile.TemporaryFile() as archive:
                for number in count():
                    request = ReadBundleRequest(model=served_name, number=number)
                    if not archive.write(self._report.ReadBundle(request).content):
                        break
                return unpack_bundle(archive, self._cache_folder())
        except OSError as error:
            raise outage(f"cannot keep a copy of {served_name}: {error.strerror}") from error

    def _cache_folder(self) -> Path:
        if self._cache is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="endoparse-bundles-")
            self._cache = Path(self._temporary.name)
        return self._cache
