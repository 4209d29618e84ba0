"""The pictures behind a report's key frames."""

from collections.abc import Sequence

from endoparse.settings import Settings
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse_api.v1.report_pb2 import KeyFrame
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings.recording_reader import Stored
from endoparse_ingest.recordings.recording_store import RecordingStore, digest_of
from endoparse_ingest.tables import RecordingState


def pictures_of(
    shelf: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    frames: Sequence[KeyFrame],
    settings: Settings,
) -> list[bytes]:
    """Each is kept once made, as making one means reading the recording up to it."""
    wanted = [(frame.at_seconds, Box(*frame.crop)) for frame in frames]
    keys = {each: f"{procedure_id}/pictures/{digest_of(repr(each))}.jpg" for each in wanted}
    found = {each: shelf.storage.get(key) for each, key in keys.items()}
    missing = [each for each, jpeg in found.items() if jpeg is None]
    # An edit made after the recording has expired may pick a frame that was never cut.
    if missing and shelf.describe(procedure_id).state != RecordingState.EXPIRED:
        with shelf.open(procedure_id) as stored:
            made = decoders.call(_cut, stored, missing, settings)
        for each in missing:
            found[each] = jpeg = made.get(each[0], b"")
            shelf.keep(keys[each], jpeg, is_video=False)
    return [found[each] or b"" for each in wanted]


def _cut(
    stored: Stored, wanted: Sequence[tuple[float, Box]], settings: Settings
) -> dict[float, bytes]:
    return jpegs_at(stored.recording(settings), wanted)
