"""Stores a recording's index of keyframes, which `StoredRecording.recording` loads.

Decoding fills the index. Any other read extends it, which covers live recordings, trimmed
recordings and those that an earlier release stored.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from endoparse.settings import Settings
from endoparse.video.files.recording import Recording
from endoparse_api.errors import ApiError
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.recordings.stored_recording import StoredRecording, keyframes_key

T = TypeVar("T")


def read_recording(
    store: RecordingStore,
    decoders: DecoderPool,
    procedure_id: str,
    settings: Settings,
    work: Callable[[Recording], T],
) -> T:
    """Return the result of short work in a decoder process, and store the keyframes it found."""
    with store.open(procedure_id) as stored:
        result, index = decoders.call(_read, stored, settings, work)
    store_keyframes(store, procedure_id, index)
    return result


def changed_keyframes(recording: Recording) -> bytes | None:
    """The index to store, if reading has changed it."""
    index = recording.keyframes
    return index.dump(recording.layout) if index.has_changed else None


def store_keyframes(store: RecordingStore, procedure_id: str, index: bytes | None) -> None:
    """Errors are ignored, as a recording can be read without its index."""
    if index:
        with suppress(ApiError):
            store.put_derived(keyframes_key(procedure_id), index)


def _read(
    stored: StoredRecording, settings: Settings, work: Callable[[Recording], T]
) -> tuple[T, bytes | None]:
    recording = stored.recording(settings)
    return work(recording), changed_keyframes(recording)
