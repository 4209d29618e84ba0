"""Makes the JPEG pictures of a report's key frames."""

from collections.abc import Sequence
from functools import partial

from endoparse.settings import Settings
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.media.keyframes import read_recording
from endoparse_ingest.recordings.recording_store import RecordingStore, cache_name
from endoparse_ingest.tables import RecordingState


def get_pictures(
    store: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    frames: Sequence[KeyFrame],
    settings: Settings,
) -> list[bytes]:
    """Return a JPEG for each frame, or empty bytes if there is none.

    Pictures are cached in the storage, and are kept after the recording has expired.
    """
    wanted = [(frame.at_seconds, Box(*frame.crop)) for frame in frames]
    keys = {each: f"{procedure_id}/pictures/{cache_name(repr(each))}.jpg" for each in wanted}
    found = {each: store.storage.get(key) for each, key in keys.items()}
    missing = [each for each, jpeg in found.items() if jpeg is None]
    # After the recording has expired, an edit may pick a frame that has no cached picture.
    if missing and store.describe(procedure_id).state != RecordingState.EXPIRED:
        work = partial(jpegs_at, crops=missing)
        made = read_recording(store, decoders, procedure_id, settings, work)
        for each in missing:
            found[each] = jpeg = made.get(each[0], b"")
            store.put_derived(keys[each], jpeg, is_video=False)
    return [found[each] or b"" for each in wanted]
