"""Encodes review clips and whole videos from a recording, and caches them in the storage."""

import io
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial

import sqlalchemy as sa

from endoparse.redaction.plan import Plan
from endoparse.redaction.writer import write_redacted, write_review
from endoparse.settings import Settings
from endoparse.video.files.recording import Recording
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import CutClipRequest, CutVideoRequest
from endoparse_api.v1.media_pb2 import VideoChunk
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.media.keyframes import read_recording
from endoparse_ingest.media.previews import make_preview
from endoparse_ingest.recordings.recording_store import RecordingStore, cache_name
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_ingest.tables import RecordingState, VideoRow
from endoparse_runtime.errors import recording_expired, to_api_error
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.persistence.leases import Lease
from endoparse_runtime.persistence.rows import fetch_first
from endoparse_runtime.service_context import ServiceContext

# A chunk must fit gRPC's default message limit of 4 MiB.
_CHUNK_BYTES = 3 * 2**20


class VideoMaker:
    def __init__(
        self, context: ServiceContext, store: RecordingStore, decoders: DecoderPool
    ) -> None:
        self._decoders = decoders
        self._settings, self._supervisor, self._store = context.settings, context.supervisor, store
        # Encode one video at a time. Each takes about its own length, and live rooms need the
        # cores.
        self._lock = threading.Lock()

    def get_clip(self, request: CutClipRequest) -> VideoChunk:
        procedure_id, plan = request.procedure_id, Plan.model_validate_json(request.plan_json)
        source = (self._store, self._decoders, procedure_id)
        key = f"{procedure_id}/clips/{cache_name(request.plan_json)}.mp4"
        if request.HasField("preview_rate_hz"):
            content = make_preview(*source, plan, request.preview_rate_hz, self._settings)
        elif not (content := self._store.storage.get(key) or b""):
            content = read_recording(*source, self._settings, partial(_encode_clip, plan=plan))
            self._store.put_derived(key, content)
        return VideoChunk(content=content, size_bytes=len(content))

    def get_chunk(self, request: CutVideoRequest) -> VideoChunk:
        """Return one chunk of a whole video. Start to encode the video if it does not exist.

        If the replica that is encoding it dies, the first call after its lease expires starts
        again.
        """
        key = {
            "procedure_id": request.procedure_id,
            "digest": cache_name(f"{request.is_redacted} {request.plan_json}"),
        }
        with self._store.lock(request.procedure_id) as (connection, recording):
            if recording and recording.state == RecordingState.EXPIRED:
                raise recording_expired()
            row = fetch_first(connection, sa.select(VideoRow).filter_by(**key))
            lease = None
            if row and row.failure:
                # The failure is reported once. The next call starts another attempt.
                connection.execute(sa.delete(VideoRow).filter_by(**key))
            elif row is None or not row.folder:
                if row is None:
                    connection.execute(sa.insert(VideoRow), key)
                lease = Lease.acquire(connection, VideoRow, key, self._settings.lease_seconds)
        if row and row.failure:
            failure = Failure.FromString(row.failure)
            raise ApiError(ErrorReason.from_text(failure.reason), failure.message)
        if lease:
            self._supervisor.spawn("video", partial(self._make_video, request, lease))
        if row is None or not row.folder:
            message = "the video is being made; ask again shortly"
            raise ApiError(ErrorReason.VIDEO_NOT_READY, message)
        content = self._store.storage.get(_chunk_key(request, row.folder, request.offset_bytes))
        if content is None:
            message = "part of the video is missing from the storage"
            raise ApiError(ErrorReason.RECORDING_LOST, message)
        return VideoChunk(content=content, size_bytes=row.size_bytes or 0)

    def _make_video(self, request: CutVideoRequest, lease: Lease) -> None:
        # Each attempt has its own folder, so that two attempts never mix their chunks.
        folder, is_over = lease.holder, threading.Event()

        def renew() -> None:
            while not is_over.wait(lease.seconds / 4):
                self._transact(lease.renew)

        self._supervisor.spawn("video-lease", renew)
        try:
            with self._lock:
                outcome = {"folder": folder, "size_bytes": self._store_chunks(request, folder)}
        except Exception as error:
            outcome = {"failure": failure_message(to_api_error(error)).SerializeToString()}
        finally:
            is_over.set()
        self._transact(lambda connection: lease.release(connection, **outcome))

    def _store_chunks(self, request: CutVideoRequest, folder: str) -> int:
        size_bytes = 0
        with self._store.open(request.procedure_id) as stored:
            for content in self._decoders.stream(_encode_video, stored, request, self._settings):
                self._store.put_derived(_chunk_key(request, folder, size_bytes), content)
                size_bytes += len(content)
        return size_bytes

    def _transact(self, change: Callable[[sa.Connection], object]) -> None:
        def attempt() -> None:
            with self._store.database.writing() as connection:
                change(connection)

        self._supervisor.retry_on_outage(attempt)


def _encode_clip(recording: Recording, plan: Plan) -> bytes:
    file = io.BytesIO()
    write_review(recording, plan, file)
    return file.getvalue()


def _encode_video(
    stored: StoredRecording, request: CutVideoRequest, settings: Settings
) -> Iterator[bytes]:
    write = write_redacted if request.is_redacted else write_review
    with tempfile.TemporaryFile() as file:
        write(stored.recording(settings), Plan.model_validate_json(request.plan_json), file)
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _chunk_key(request: CutVideoRequest, folder: str, offset_bytes: int) -> str:
    return f"{request.procedure_id}/videos/{folder}/{offset_bytes:013}"
