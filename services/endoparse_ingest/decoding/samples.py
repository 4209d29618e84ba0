"""Decodes a stored recording into a run's messages, starting from any position."""

import hashlib
import math
from collections.abc import Iterator

from endoparse.video.dicom.pixel_data import embedded_video, without_pad_byte
from endoparse.video.files.recording import Recording
from endoparse.video.pixels.review_copy import copy_frame, is_worth_copying
from endoparse.video.samples.from_recording import RecordingSampler, stop_index
from endoparse.video.samples.sampler import Sample, SamplerState, take_sample
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import Position
from endoparse_api.v1.pipeline_pb2 import End, FramesMessage, MissingPart, Run
from endoparse_ingest.jobs.batching import SAMPLER_STATE, Batch, pack_samples
from endoparse_ingest.media.keyframes import changed_keyframes
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_ingest.tables import RecordingKind
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.settings import ServiceSettings

# The index of keyframes is stored this often, so that a job that resumes can seek.
_BATCHES_BETWEEN_INDEXES = 10


def find_stream_ranks(stored: StoredRecording, settings: ServiceSettings) -> list[int]:
    return stored.probe(settings).find_stream_ranks()


def decode_to_end(
    stored: StoredRecording, run: Run, position: Position, settings: ServiceSettings
) -> Iterator[Batch]:
    """Yield an accepted recording's samples from the position onward, and then the end message."""
    if not stored.parts and stored.row.kind == RecordingKind.UPLOAD:
        raise ApiError(ErrorReason.UNDECODABLE, "no frame in the range could be decoded")
    if not stored.parts:
        raise ApiError(ErrorReason.NO_FRAMES, "the live input ended before any frame had come")
    recording = stored.recording(settings)
    to_seconds = run.to_seconds if run.HasField("to_seconds") else math.inf
    sampler = _resume_sampler(recording, run, position, to_seconds)
    gap_until_seconds = min(stored.row.gap_until_seconds or 0.0, to_seconds)

    copied_frames: list[tuple[int, bytes]] = []

    def stop() -> int:
        return stop_index(max(sampler.end_seconds, gap_until_seconds), run.sample_rate_hz)

    def samples() -> Iterator[tuple[Sample, SamplerState]]:
        for sample in sampler:
            if sampler.screen and is_worth_copying(sampler.screen):
                copied_frames.append((sample.index, copy_frame(sampler.screen)))
            yield sample, sampler.state
        while gap_until_seconds > sampler.end_seconds and sampler.state.next_index < stop():
            sampler.state, gap = take_sample(sampler.state, None, run.side_px)
            yield gap, sampler.state

    total_seconds = min(recording.estimated_seconds or math.inf, to_seconds) - run.from_seconds
    stated_seconds = total_seconds if 0 < total_seconds < math.inf else None
    batches = pack_samples(run, samples(), settings.max_message_bytes, stated_seconds)
    for number, batch in enumerate(batches):
        keyframes = None if number % _BATCHES_BETWEEN_INDEXES else changed_keyframes(recording)
        yield batch._replace(copied_frames=tuple(copied_frames), keyframes=keyframes)
        copied_frames.clear()
    end = End(
        # The position is past the end if a broken stream sent samples that it never stored.
        stop_index=min(sampler.state.next_index, stop()),
        end_seconds=max(sampler.end_seconds, gap_until_seconds),
        recording_sha256=_hash_video(stored) if stored.is_as_uploaded else None,
        missing_parts=[MissingPart(**each._asdict()) for each in sampler.missing_parts],
        joined_recording_id=run_recording_id(run) if run.clips else "",
    )
    yield Batch(FramesMessage(run=run, end=end), keyframes=changed_keyframes(recording))


def decode_missing(
    stored: StoredRecording, run: Run, position: Position, settings: ServiceSettings
) -> Iterator[Batch]:
    """Yield the samples that temporal lacks, from a live recording that is still growing."""
    to_seconds = stored.row.recorded_seconds
    if position.HasField("hole_until_index"):
        to_seconds = min(to_seconds, position.hole_until_index / run.sample_rate_hz)
    if position.next_index / run.sample_rate_hz < to_seconds:
        sampler = _resume_sampler(stored.recording(settings), run, position, to_seconds)
        samples = ((sample, sampler.state) for sample in sampler)
        yield from pack_samples(run, samples, settings.max_message_bytes)


def _resume_sampler(
    recording: Recording, run: Run, position: Position, to_seconds: float
) -> RecordingSampler:
    saved = position.resume_state
    state = SAMPLER_STATE.validate_json(saved) if saved else SamplerState(position.next_index)
    return RecordingSampler(
        recording, state, run.sample_rate_hz, run.side_px, to_seconds, with_thumbnails=True
    )


def _hash_video(stored: StoredRecording) -> str:
    """Hash the video without its DICOM header, which changes when the file is sent by C-STORE."""
    digest = hashlib.sha256()
    for part in stored.parts:
        video = embedded_video(part)
        with (without_pad_byte(video) if video else part).open() as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
