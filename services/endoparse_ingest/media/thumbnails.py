"""Stores a recording's thumbnails, in a ZIP file for each half minute.

The files are a cache that decoding fills. A thumbnail is a function of its time and crop, so one
that is missing is made from the recording when it is asked for. That covers a process that was
killed, two replicas that wrote the same file, and procedures stored by release 0.4.0.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from endoparse.settings import Settings
from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse.video.samples.thumbnails import Thumbnail
from endoparse_api.errors import ApiError
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_ingest.tables import RecordingState

_FILE_SECONDS = 30
# Making a thumbnail decodes from the keyframe before it. This limit keeps one request for many
# thumbnails from decoding the whole recording.
_MAX_MADE_IN_REQUEST = 48


class _Frame(NamedTuple):
    at_seconds: float
    crop: Box

    @property
    def name(self) -> str:
        return "_".join(str(float(number)) for number in (self.at_seconds, *self.crop)) + ".jpg"

    @property
    def file_number(self) -> int:
        return int(self.at_seconds // _FILE_SECONDS)


class ThumbnailWriter:
    """Collects the thumbnails of a recording that is being decoded, in order of time."""

    def __init__(self, store: RecordingStore, procedure_id: str) -> None:
        self._store, self._procedure_id = store, procedure_id
        self._unstored: dict[_Frame, bytes] = {}

    def add(self, thumbnails: Iterable[Thumbnail]) -> None:
        self._unstored |= {_Frame(each.at_seconds, each.crop): each.jpeg for each in thumbnails}

    def store(self, *, is_last: bool) -> None:
        """Store the files that are complete, or all of them. A failure never stops the video."""
        newest = max((frame.file_number for frame in self._unstored), default=0)
        due = [frame for frame in self._unstored if is_last or frame.file_number < newest]
        with suppress(ApiError):
            _store(self._store, self._procedure_id, {f: self._unstored.pop(f) for f in due})


def get_thumbnails(
    store: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    frames: Sequence[KeyFrame],
    settings: Settings,
    *,
    is_storyboard: bool,
) -> list[bytes]:
    """Return a JPEG for each frame, or empty bytes if there is none."""
    wanted = [_Frame(frame.at_seconds, Box(*frame.crop)) for frame in frames]
    if store.describe(procedure_id).state == RecordingState.EXPIRED:
        return [b""] * len(wanted)
    found = _load(store, procedure_id, wanted)
    missing = [frame for frame in wanted if frame not in found]
    # An exported report cannot ask again, so its storyboard is always made whole.
    if not is_storyboard and len(missing) > _MAX_MADE_IN_REQUEST:
        step = len(missing) / _MAX_MADE_IN_REQUEST
        missing = [missing[int(number * step)] for number in range(_MAX_MADE_IN_REQUEST)]
    found |= _make(store, decoders, procedure_id, missing, settings)
    return [found.get(frame, b"") for frame in wanted]


def _make(
    store: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    frames: Sequence[_Frame],
    settings: Settings,
) -> dict[_Frame, bytes]:
    if not frames:
        return {}
    with store.open(procedure_id) as stored:
        jpegs = decoders.call(_make_jpegs, stored, frames, settings)
    made = {frame: jpegs.get(frame.at_seconds, b"") for frame in frames}
    # The pictures can be shown even if a full disk keeps them from being stored.
    with suppress(ApiError):
        _store(store, procedure_id, made)
    return made


def _make_jpegs(
    stored: StoredRecording, frames: Sequence[_Frame], settings: Settings
) -> dict[float, bytes]:
    return jpegs_at(stored.recording(settings), frames, thumbnail_jpeg)


def _load(
    store: RecordingStore, procedure_id: str, frames: Iterable[_Frame]
) -> dict[_Frame, bytes]:
    found: dict[_Frame, bytes] = {}
    for key, group in _by_file(procedure_id, frames):
        jpegs = _read_file(store, key)
        found |= {frame: jpegs[frame.name] for frame in group if frame.name in jpegs}
    return found


def _store(store: RecordingStore, procedure_id: str, jpegs: Mapping[_Frame, bytes]) -> None:
    for key, group in _by_file(procedure_id, jpegs):
        members = _read_file(store, key) | {frame.name: jpegs[frame] for frame in group}
        content = io.BytesIO()
        with ZipFile(content, "w") as file:
            for name, jpeg in members.items():
                file.writestr(name, jpeg)
        store.put_derived(key, content.getvalue())


def _by_file(procedure_id: str, frames: Iterable[_Frame]) -> list[tuple[str, list[_Frame]]]:
    groups = groupby(sorted(frames), key=lambda frame: frame.file_number)
    return [(f"{procedure_id}/thumbnails/{number:05}.zip", list(each)) for number, each in groups]


def _read_file(store: RecordingStore, key: str) -> dict[str, bytes]:
    """A file that is missing or damaged holds nothing."""
    with suppress(BadZipFile), ZipFile(io.BytesIO(store.storage.get(key) or b"")) as file:
        return {name: file.read(name) for name in file.namelist()}
    return {}
