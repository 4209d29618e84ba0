"""Video made from a recording: clips to review, and whole files. Each is kept once made."""

import io
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from functools import partial

from endoparse.redaction.plan import Plan
from endoparse.redaction.writer import write_redacted, write_review
from endoparse.settings import Settings
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import CutVideoRequest
from endoparse_api.v1.media_pb2 import VideoChunk
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings.recording_reader import Stored
from endoparse_ingest.recordings.recording_store import RecordingStore, digest_of
from endoparse_ingest.tables import RecordingState, videos
from endoparse_runtime.errors import recording_expired, to_api_error
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.service_context import ServiceContext

# Under the 4 MiB that a gRPC client takes unless it is told otherwise.
_CHUNK_BYTES = 3 * 2**20


class Videos:
    def __init__(
        self, context: ServiceContext, shelf: RecordingStore, decoders: DecoderPool
    ) -> None:
        self._decoders = decoders
        self._settings, self._supervisor, self._shelf = context.settings, context.supervisor, shelf
        # Each takes about as long as the video lasts, and live rooms need the cores.
        self._turn = threading.Lock()

    def clip(self, procedure_id: str, plan_json: str) -> VideoChunk:
        key = f"{procedure_id}/clips/{digest_of(plan_json)}.mp4"
        content = self._shelf.storage.get(key)
        if content is None:
            with self._shelf.open(procedure_id) as stored:
                content = self._decoders.call(_clip, stored, plan_json, self._settings)
            self._shelf.keep(key, content)
        return VideoChunk(content=content, size_bytes=len(content))

    def chunk(self, request: CutVideoRequest) -> VideoChunk:
        """If its maker dies, the next call after the lease starts it again."""
        key = {
            "procedure_id": request.procedure_id,
            "digest": digest_of(f"{request.is_redacted} {request.plan_json}"),
        }
        with self._shelf.changing(request.procedure_id) as (connection, recording):
            if recording and recording.state == RecordingState.EXPIRED:
                raise recording_expired()
            row = connection.execute(videos.select().filter_by(**key)).first()
            is_free = row is None or (not row.maker and row.held_until_epoch_seconds < time.time())
            if is_free:
                connection.execute(videos.delete().filter_by(**key))
                if not (row and row.failure):
                    connection.execute(videos.insert(), key | self._lease())
        if row and row.failure:
            # Told once. The call after this one tries again.
            failure = Failure.FromString(row.failure)
            raise ApiError(ErrorReason.of(failure.reason), failure.message)
        if is_free:
            self._supervisor.spawn("video", partial(self._make, request, key))
        if row is None or not row.maker:
            raise ApiError(
                ErrorReason.VIDEO_NOT_READY, "the video is being made; ask again shortly"
            )
        content = self._shelf.storage.get(_chunk_key(request, row.maker, request.offset_bytes))
        if content is None:
            raise ApiError(
                ErrorReason.RECORDING_LOST, "part of the video is missing from the storage"
            )
        return VideoChunk(content=content, size_bytes=row.size_bytes)

    def _make(self, request: CutVideoRequest, key: dict[str, str]) -> None:
        maker, is_over = uuid.uuid4().hex, threading.Event()

        def renew() -> None:
            while not is_over.wait(self._settings.lease_seconds / 4):
                self._update(key, self._lease())

        self._supervisor.spawn("video-lease", renew)
        try:
            with self._turn:
                outcome = {"maker": maker, "size_bytes": self._write(request, maker)}
        except Exception as error:
            outcome = {"failure": failure_message(to_api_error(error)).SerializeToString()}
        finally:
            is_over.set()
        self._update(key, outcome | {"held_until_epoch_seconds": 0})

    def _write(self, request: CutVideoRequest, maker: str) -> int:
        size_bytes = 0
        with self._shelf.open(request.procedure_id) as stored:
            for content in self._decoders.stream(_chunks, stored, request, self._settings):
                self._shelf.keep(_chunk_key(request, maker, size_bytes), content)
                size_bytes += len(content)
        return size_bytes

    def _lease(self) -> dict[str, object]:
        return {"held_until_epoch_seconds": time.time() + self._settings.lease_seconds}

    def _update(self, key: dict[str, str], values: dict[str, object]) -> None:
        def update() -> None:
            with self._shelf.database.writing() as connection:
                connection.execute(videos.update().filter_by(**key), values)

        self._supervisor.retry_on_outage(update)


def _clip(stored: Stored, plan_json: str, settings: Settings) -> bytes:
    file = io.BytesIO()
    write_review(stored.recording(settings), Plan.model_validate_json(plan_json), file)
    return file.getvalue()


def _chunks(stored: Stored, request: CutVideoRequest, settings: Settings) -> Iterator[bytes]:
    write = write_redacted if request.is_redacted else write_review
    with tempfile.TemporaryFile() as file:
        write(stored.recording(settings), Plan.model_validate_json(request.plan_json), file)
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _chunk_key(request: CutVideoRequest, maker: str, offset_bytes: int) -> str:
    return f"{request.procedure_id}/videos/{maker}/{offset_bytes:013}"
