"""A bundle as one zip file, in which it travels to and from a server."""

import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from endoparse.errors import Cause, RefusedError
from endoparse.models.bundle import MANIFEST_NAME, Bundle, load_bundle

# The largest encoder of the recipes, ConvNeXt-Base, has about 350 MB.
MAX_BUNDLE_BYTES = 512 * 2**20
_MAX_MANIFEST_BYTES = 4 * 2**20
_OPTIONAL_FILES = ("MODEL_CARD.md", "config.pbtxt", "splits.json")
# What `zipfile` raises for a damaged, encrypted or unusually compressed file.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def pack_bundle(bundle: Bundle, archive: IO[bytes]) -> None:
    """Write the bundle's own files, and nothing else that its folder may hold."""
    contents = {file.path: bundle.read(file) for file in bundle.manifest.files}
    for name in (MANIFEST_NAME, *_OPTIONAL_FILES):
        if (bundle.folder / name).is_file():
            contents[name] = (bundle.folder / name).read_bytes()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, content in contents.items():
            packed.writestr(f"{bundle.served_name}/{name}", content)


def unpack_bundle(archive: IO[bytes], repository: Path) -> Bundle:
    """Write the bundle to `repository/NAME-DIGEST`, which appears only once it is whole.

    Only the files that the manifest names are written, and its pattern keeps them in the folder. No
    path or link is taken from the zip file. A bundle that is there already is kept if it is intact.
    """
    repository.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=repository) as scratch:
        (folder := Path(scratch) / "bundle").mkdir()
        try:
            with zipfile.ZipFile(archive) as packed:
                bundle = _extract(packed, folder)
        except RefusedError as error:
            # The scratch folder's name would mean nothing to the reader.
            message = error.message.replace(str(folder), "the zip file")
            raise RefusedError(error.cause, message) from error
        except _ZIP_ERRORS as error:
            raise _refusal("it is damaged, encrypted, or some other kind of file") from error
        target = repository / bundle.served_name
        if not _is_intact(target, bundle):
            shutil.rmtree(target, ignore_errors=True)
            folder.rename(target)
    return load_bundle(target)


def _extract(packed: zipfile.ZipFile, folder: Path) -> Bundle:
    # The files are at the top if someone zipped the folder's contents, and not the folder.
    tops = [
        name.removesuffix(MANIFEST_NAME)
        for name in packed.namelist()
        if name.split("/", 1)[-1] == MANIFEST_NAME
    ]
    if len(tops) != 1:
        raise _refusal(f"it must hold one folder with a {MANIFEST_NAME}")
    entries = {each.filename.removeprefix(tops[0]): each for each in packed.infolist()}
    if sum(each.file_size for each in entries.values()) > MAX_BUNDLE_BYTES:
        raise too_large()

    def copy(name: str) -> None:
        if (entry := entries.get(name)) is None:
            raise _refusal(f"{name} is missing")
        if name == MANIFEST_NAME and entry.file_size > _MAX_MANIFEST_BYTES:
            raise _refusal(f"{name} is over {_MAX_MANIFEST_BYTES >> 20} MiB")
        # Only deflate is decompressed in bounded pieces, and only up to the size that is declared.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refusal(f"{name} is compressed, but not with deflate")
        (folder / name).parent.mkdir(exist_ok=True)
        with packed.open(entry) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)

    for name in (MANIFEST_NAME, *filter(entries.__contains__, _OPTIONAL_FILES)):
        copy(name)
    bundle = load_bundle(folder)
    # The name goes into folders, URLs and Triton.
    if not bundle.manifest.name.isascii() or len(bundle.manifest.name) > 64:
        raise _refusal("its name must be at most 64 ASCII characters")
    for file in bundle.manifest.files:
        copy(file.path)
        bundle.read(file)
    return bundle


def _is_intact(folder: Path, wanted: Bundle) -> bool:
    try:
        found = load_bundle(folder)
        return found.digest == wanted.digest and all(map(found.read, found.manifest.files))
    except RefusedError:
        return False


def too_large() -> RefusedError:
    return RefusedError(Cause.OVER_LIMIT, f"a bundle may have {MAX_BUNDLE_BYTES >> 20} MiB at most")


def _refusal(problem: str) -> RefusedError:
    return RefusedError(Cause.BAD_BUNDLE, f"the zip file is not a usable model bundle: {problem}")
