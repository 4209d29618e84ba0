"""Stores a recording's review copy, in a ZIP file for each 50 samples, and makes previews from it.

Decoding fills the copy. A frame that is missing is made from the recording when it is asked for.
The copy holds every sample, as the recording does. The plan of each request decides what is shown.
"""

import io
from collections.abc import Iterable
from functools import partial

from endoparse.redaction.plan import Plan
from endoparse.redaction.writer import previewed_samples, write_preview
from endoparse.settings import Settings
from endoparse.video.files.recording import Recording
from endoparse.video.pixels.review_copy import copy_frame
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.media.keyframes import read_recording
from endoparse_ingest.media.zip_files import Member, ZipWriter, load_members, store_members
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingState
from endoparse_runtime.errors import recording_expired

_FILE_SAMPLES = 50


class ReviewCopyWriter(ZipWriter):
    def __init__(self, store: RecordingStore, procedure_id: str, rate_hz: float) -> None:
        super().__init__(store)
        self._member = partial(_member, procedure_id, rate_hz)

    def add(self, frames: Iterable[tuple[int, bytes]]) -> None:
        self._unstored |= {self._member(index): frame for index, frame in frames}


def make_preview(
    store: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    plan: Plan,
    rate_hz: float,
    settings: Settings,
) -> bytes:
    """This needs no decoder process if the copy is complete, since ingest wrote its frames."""
    if store.describe(procedure_id).state == RecordingState.EXPIRED:
        raise recording_expired()
    members = {n: _member(procedure_id, rate_hz, n) for n in previewed_samples(plan, rate_hz)}
    found = load_members(store, members.values())
    if missing := [index for index, member in members.items() if member not in found]:
        work = partial(_copy_frames, indexes=missing, rate_hz=rate_hz)
        frames = read_recording(store, decoders, procedure_id, settings, work)
        made = {members[index]: frame for index, frame in frames.items()}
        store_members(store, made)
        found |= made
    file = io.BytesIO()
    write_preview({index: found[member] for index, member in members.items()}, plan, rate_hz, file)
    return file.getvalue()


def _copy_frames(recording: Recording, indexes: list[int], rate_hz: float) -> dict[int, bytes]:
    """A sample in a gap gets empty bytes."""
    wanted = [(index / rate_hz, Box()) for index in indexes]
    frames = jpegs_at(recording, wanted, lambda screen, _: copy_frame(screen))
    return {index: frames.get(index / rate_hz, b"") for index in indexes}


def _member(procedure_id: str, rate_hz: float, index: int) -> Member:
    name = f"{rate_hz:g}hz-{index // _FILE_SAMPLES:06}.zip"
    return Member(f"{procedure_id}/review-copy/{name}", str(index))
