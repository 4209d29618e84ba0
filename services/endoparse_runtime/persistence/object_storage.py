"""Object storage in a folder or in S3. A `put` is atomic, and survives a power cut."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from endoparse_runtime.errors import outage
from endoparse_runtime.persistence.disk_reserve import HEADROOM_BYTES

# An upload is stored in chunks of about this size.
CHUNK_BYTES = 8 * 2**20
_CHECK_KEY = "health-check"


class Storage(Protocol):
    """Keys are paths joined by `/`. Every failure raises an outage error."""

    def put(self, key: str, content: bytes) -> None: ...

    def get(self, key: str, byte_range: range | None = None) -> bytes | None:
        """Return an object, or a range of its bytes. Return None if the key is missing."""

    def remove(self, key: str) -> None:
        """Remove an object, or everything under a folder. A missing key is not an error."""

    def check(self) -> None:
        """Raise an outage error unless a chunk of video could be stored and removed."""


def open_storage(url: str) -> Storage:
    return _S3Storage(url) if url.startswith("s3://") else _FolderStorage(Path(url))


class _FolderStorage:
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root = root

    def put(self, key: str, content: bytes) -> None:
        path = self._root / key
        with _errors_as_outages():
            self._require_room(len(content))
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, unfinished = tempfile.mkstemp(dir=path.parent)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                Path(unfinished).replace(path)
            finally:
                Path(unfinished).unlink(missing_ok=True)
            for folder in Path(key).parents:
                flush_to_disk(self._root / folder)

    def get(self, key: str, byte_range: range | None = None) -> bytes | None:
        with _errors_as_outages():
            with suppress(FileNotFoundError), (self._root / key).open("rb") as file:
                file.seek(byte_range.start if byte_range else 0)
                return file.read(len(byte_range) if byte_range else None)
            self._require_root()
            return None

    def remove(self, key: str) -> None:
        path = self._root / key
        with _errors_as_outages():
            self._require_root()
            # Another replica may be removing the same files, which stops `rmtree` midway.
            while os.path.lexists(path):
                with suppress(FileNotFoundError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def check(self) -> None:
        with _errors_as_outages():
            self._require_room(CHUNK_BYTES)
        _put_and_remove(self)

    def _require_root(self) -> None:
        if not self._root.is_dir():
            raise OSError(errno.ENOENT, "its folder does not exist")

    def _require_room(self, size_bytes: int) -> None:
        """Refuse to use the last free space on the disk, which the database may need."""
        self._require_root()
        if shutil.disk_usage(self._root).free < size_bytes + HEADROOM_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class _S3Storage:
    """The endpoint, region and credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        from s3fs import S3FileSystem

        self._root = url.removeprefix("s3://").rstrip("/")
        self._files = S3FileSystem(use_listings_cache=False, skip_instance_cache=True)

    def put(self, key: str, content: bytes) -> None:
        with _errors_as_outages():
            self._files.pipe_file(f"{self._root}/{key}", content)

    def get(self, key: str, byte_range: range | None = None) -> bytes | None:
        bounds = {"start": byte_range.start, "end": byte_range.stop} if byte_range else {}
        with _errors_as_outages():
            with suppress(FileNotFoundError):
                return bytes(self._files.cat_file(f"{self._root}/{key}", **bounds))
            # A missing bucket and a missing object raise the same error. A listing fails only if
            # the bucket is missing.
            next(self._list_pages(key))
            return None

    def remove(self, key: str) -> None:
        # s3fs's `rm` is not used, because it ignores the errors that S3 gives for single keys.
        bucket = self._root.partition("/")[0]
        with _errors_as_outages():
            for names in filter(None, list(self._list_pages(key))):
                objects = {"Objects": [{"Key": name} for name in names], "Quiet": True}
                answer = self._files.call_s3("delete_objects", Bucket=bucket, Delete=objects)
                if errors := answer.get("Errors"):
                    raise OSError(errno.EACCES, f"deleting was refused ({errors[0].get('Code')})")

    def check(self) -> None:
        _put_and_remove(self)

    def _list_pages(self, key: str) -> Iterator[list[str]]:
        """Yield the names of the object and of everything under it, up to 1,000 at a time."""
        bucket, _, name = f"{self._root}/{key}".partition("/")
        query = {"Bucket": bucket, "Prefix": name}
        while True:
            try:
                page = self._files.call_s3("list_objects_v2", **query)
            except FileNotFoundError as error:
                raise OSError(errno.ENOENT, "its bucket does not exist") from error
            found = (each["Key"] for each in page.get("Contents", ()))
            yield [each for each in found if each == name or each.startswith(f"{name}/")]
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]


def _put_and_remove(storage: Storage) -> None:
    # The key is fixed, so that test objects cannot pile up in a storage that refuses deletes.
    storage.put(_CHECK_KEY, b"\0")
    storage.remove(_CHECK_KEY)


def flush_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _errors_as_outages() -> Iterator[None]:
    try:
        yield
    # The S3 client's errors have no narrower base class.
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise outage(f"the storage is not available: {cause}") from error
