"""Stores a recording's thumbnails, in a ZIP file for each half minute.

The files are a cache that decoding fills. A thumbnail is a function of its time and crop, so one
that is missing is made from the recording when it is asked for. That covers a process that was
killed, two replicas that wrote the same file, and procedures stored by release 0.4.0.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from endoparse.settings import Settings
from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse.video.samples.thumbnails import Thumbnail
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.media.keyframes import read_recording
from endoparse_ingest.media.zip_files import Member, ZipWriter, load_members, store_members
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingState

_FILE_SECONDS = 30
# Making a thumbnail decodes from the keyframe before it. This limit keeps one request for many
# thumbnails from decoding the whole recording.
_MAX_MADE_IN_REQUEST = 48


class ThumbnailWriter(ZipWriter):
    def __init__(self, store: RecordingStore, procedure_id: str) -> None:
        super().__init__(store)
        self._member = partial(_member, procedure_id)

    def add(self, thumbnails: Iterable[Thumbnail]) -> None:
        self._unstored |= {self._member(at, crop): jpeg for at, crop, jpeg in thumbnails}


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
    if store.describe(procedure_id).state == RecordingState.EXPIRED:
        return [b""] * len(frames)
    wanted = [(frame.at_seconds, Box(*frame.crop)) for frame in frames]
    members = {each: _member(procedure_id, *each) for each in wanted}
    found = load_members(store, members.values())
    missing = [each for each in wanted if members[each] not in found]
    # An exported report cannot ask again, so its storyboard is always made whole.
    if not is_storyboard and len(missing) > _MAX_MADE_IN_REQUEST:
        step = len(missing) / _MAX_MADE_IN_REQUEST
        missing = [missing[int(number * step)] for number in range(_MAX_MADE_IN_REQUEST)]
    if missing:
        work = partial(jpegs_at, crops=missing, make_jpeg=thumbnail_jpeg)
        jpegs = read_recording(store, decoders, procedure_id, settings, work)
        made = {members[each]: jpegs.get(each[0], b"") for each in missing}
        store_members(store, made)
        found |= made
    return [found.get(members[each], b"") for each in wanted]


def _member(procedure_id: str, at_seconds: float, crop: Box) -> Member:
    name = "_".join(str(float(number)) for number in (at_seconds, *crop)) + ".jpg"
    return Member(f"{procedure_id}/thumbnails/{int(at_seconds // _FILE_SECONDS):05}.zip", name)
