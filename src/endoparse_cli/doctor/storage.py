"""Whether an object can be written, read back and deleted."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.finding import Finding
from endoparse_runtime.persistence.object_storage import Storage, open_storage
from endoparse_runtime.settings import ServiceSettings

_FOLDER_FIX = "give this user a writable folder there, with room in it"
_S3_FIX = "check the bucket, the AWS_* variables, and the rights to put, get, list and delete"


def check(settings: ServiceSettings) -> Iterator[Finding]:
    if settings.storage_url:
        yield _examine(settings.storage_url)
    else:
        yield Finding("a cluster has no default storage", "set ENDOPARSE_STORAGE_URL")


def check_for_serve(settings: ServiceSettings) -> Iterator[Finding]:
    yield _examine(settings.serve_storage_url)


def _examine(url: str) -> Finding:
    is_s3 = url.startswith("s3://")
    if not is_s3 and "://" in url:
        return Finding(f"{url} would be taken for a folder", "give a path, or s3://BUCKET/PREFIX")
    if not is_s3 and not os.path.isdir(url):  # noqa: PTH112 (Path's raises where it may not look)
        return _yet_to_be_made(Path(url).absolute())
    try:
        problem = _round_trip(open_storage(url))
    except ModuleNotFoundError:
        return Finding("its client is not installed", "install endoparse[cluster]")
    except ApiError as error:
        problem = str(error)
    if problem:
        return Finding(f"{url}: {problem}", _S3_FIX if is_s3 else _FOLDER_FIX)
    return Finding(f"wrote, read and deleted an object in {url}")


def _yet_to_be_made(folder: Path) -> Finding:
    """Opening it would create it."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding(f"{folder} will be created")
    return Finding(f"{folder} cannot be created at {nearest}", _FOLDER_FIX)


def _round_trip(storage: Storage) -> str | None:
    key, content = f"doctor-{uuid.uuid4()}", os.urandom(1024)
    storage.put(key, content)
    try:
        if storage.get(key) != content:
            return "what was written did not come back"
    finally:
        storage.remove(key)
    return None if storage.get(key) is None else f"{key} is still there after its deletion"
