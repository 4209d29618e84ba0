"""Objects in a folder or in S3. One that has been put is whole, and outlives a power cut."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from endoparse_runtime.errors import outage


class Storage(Protocol):
    """Keys are paths with `/`. Any failure raises an outage."""

    def put(self, key: str, content: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def remove(self, key: str) -> None:
        """Remove an object, or everything under a folder. There need be nothing there."""


def open_storage(url: str) -> Storage:
    return _S3(url) if url.startswith("s3://") else _Folder(Path(url))


class _Folder:
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root = root

    def put(self, key: str, content: bytes) -> None:
        path = self._root / key
        with _outages():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
            for folder in Path(key).parents:
                sync(self._root / folder)

    def get(self, key: str) -> bytes | None:
        with _outages(), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def remove(self, key: str) -> None:
        path = self._root / key
        with _outages(), suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


class _S3:
    """The endpoint, region and credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        from s3fs import S3FileSystem

        self._root = url.removeprefix("s3://").rstrip("/")
        self._files = S3FileSystem(use_listings_cache=False, skip_instance_cache=True)

    def put(self, key: str, content: bytes) -> None:
        with _outages():
            self._files.pipe_file(f"{self._root}/{key}", content)

    def get(self, key: str) -> bytes | None:
        with _outages(), suppress(FileNotFoundError):
            return bytes(self._files.cat_file(f"{self._root}/{key}"))
        return None

    def remove(self, key: str) -> None:
        with _outages(), suppress(FileNotFoundError):
            if found := self._files.find(f"{self._root}/{key}"):
                self._files.rm(found)


def sync(path: Path) -> None:
    """Have a file, or the names in a folder, outlive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    # The S3 client's errors share no base but this.
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise outage(f"the storage is not available: {cause}") from error
