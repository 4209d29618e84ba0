"""Checks that an object can be written to the storage, read back and deleted."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.result import MISSING_CLIENT, CheckResult
from endoparse_runtime.persistence.object_storage import Storage, open_storage
from endoparse_runtime.settings import ServiceSettings

_FOLDER_FIX = "give this user a writable folder there, with room in it"
_S3_FIX = "check the bucket, the AWS_* variables, and the rights to put, get, list and delete"


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    if settings.storage_url:
        yield _check_storage(settings.storage_url)
    else:
        yield CheckResult("a cluster has no default storage", "set ENDOPARSE_STORAGE_URL")


def check_for_serve(settings: ServiceSettings) -> Iterator[CheckResult]:
    yield _check_storage(settings.serve_storage_url)


def _check_storage(url: str) -> CheckResult:
    is_s3 = url.startswith("s3://")
    if not is_s3 and "://" in url:
        return CheckResult(
            f"{url} is not an S3 URL, and would be treated as a folder",
            "give a path, or s3://BUCKET/PREFIX",
        )
    if not is_s3 and not os.path.isdir(url):  # noqa: PTH112 (Path.is_dir raises without access)
        return _check_missing_folder(Path(url).absolute())
    try:
        problem = _round_trip(open_storage(url))
    except ModuleNotFoundError:
        return MISSING_CLIENT
    except ApiError as error:
        problem = str(error)
    if problem:
        return CheckResult(f"{url}: {problem}", _S3_FIX if is_s3 else _FOLDER_FIX)
    return CheckResult(f"wrote, read and deleted an object in {url}")


def _check_missing_folder(folder: Path) -> CheckResult:
    """Check only that the folder could be created, since opening the storage would create it."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return CheckResult(f"{folder} will be created")
    return CheckResult(f"{folder} cannot be created at {nearest}", _FOLDER_FIX)


def _round_trip(storage: Storage) -> str | None:
    key, content = f"doctor-{uuid.uuid4()}", os.urandom(1024)
    storage.put(key, content)
    try:
        if storage.get(key) != content:
            return "a test object did not read back as it was written"
    finally:
        storage.remove(key)
    return None if storage.get(key) is None else f"{key} is still there after its deletion"
