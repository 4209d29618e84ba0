"""Stores many small pictures in a few ZIP files. The files are a cache, and can be made again."""

import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from endoparse_api.errors import ApiError
from endoparse_ingest.recordings.recording_store import RecordingStore


class Member(NamedTuple):
    # The keys of one recording's files must sort in order of time.
    file_key: str
    name: str


class ZipWriter:
    """Collects the pictures of a recording that is being decoded, in order of time."""

    def __init__(self, store: RecordingStore) -> None:
        self._store = store
        self._unstored: dict[Member, bytes] = {}

    def store(self, *, is_last: bool) -> None:
        """Store the files that are complete, or all of them. A failure never stops the video."""
        newest = max((member.file_key for member in self._unstored), default="")
        due = [member for member in self._unstored if is_last or member.file_key < newest]
        store_members(self._store, {member: self._unstored.pop(member) for member in due})


def load_members(store: RecordingStore, members: Iterable[Member]) -> dict[Member, bytes]:
    """Return the contents of the members that are stored."""
    found: dict[Member, bytes] = {}
    for key, group in groupby(sorted(members), key=lambda member: member.file_key):
        contents = _read_file(store, key)
        found |= {member: contents[member.name] for member in group if member.name in contents}
    return found


def store_members(store: RecordingStore, contents: Mapping[Member, bytes]) -> None:
    """Errors are ignored, as the pictures can be shown even if a full disk cannot take them."""
    with suppress(ApiError):
        for key, group in groupby(sorted(contents), key=lambda member: member.file_key):
            named = _read_file(store, key) | {member.name: contents[member] for member in group}
            archive = io.BytesIO()
            with ZipFile(archive, "w") as file:
                for name, content in named.items():
                    file.writestr(name, content)
            store.put_derived(key, archive.getvalue())


def _read_file(store: RecordingStore, key: str) -> dict[str, bytes]:
    """A file that is missing or damaged holds nothing."""
    with suppress(BadZipFile), ZipFile(io.BytesIO(store.storage.get(key) or b"")) as file:
        return {name: file.read(name) for name in file.namelist()}
    return {}
