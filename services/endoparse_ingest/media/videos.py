"""Video made from a recording: clips to review, and whole files. Each is kept once made."""

import io
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial

import sqlalchemy as sa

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
from endoparse_ingest.tables import RecordingState, VideoRow
from endoparse_runtime.errors import recording_expired, to_api_error
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.persistence.leases import Lease
from endoparse_runtime.persistence.rows import fetch_first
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
        """If its folder dies, the next call after the lease starts it again."""
        key = {
            "procedure_id": request.procedure_id,
            "digest": digest_of(f"{request.is_redacted} {request.plan_json}"),
        }
        with self._shelf.changing(request.procedure_id) as (connection, recording):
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
            raise ApiError(ErrorReason.of(failure.reason), failure.message)
        if lease:
            self._supervisor.spawn("video", partial(self._make, request, lease))
        if row is None or not row.folder:
            message = "the video is being made; ask again shortly"
            raise ApiError(ErrorReason.VIDEO_NOT_READY, message)
        content = self._shelf.storage.get(_chunk_key(request, row.folder, request.offset_bytes))
        if content is None:
            message = "part of the video is missing from the storage"
            raise ApiError(ErrorReason.RECORDING_LOST, message)
        return VideoChunk(content=content, size_bytes=row.size_bytes or 0)

    def _make(self, request: CutVideoRequest, lease: Lease) -> None:
        # Each attempt has its own folder, so that two attempts never mix their chunks.
        folder, is_over = lease.holder, threading.Event()

        def renew() -> None:
            while not is_over.wait(lease.seconds / 4):
                self._transact(lease.renew)

        self._supervisor.spawn("video-lease", renew)
        try:
            with self._turn:
                outcome = {"folder": folder, "size_bytes": self._write(request, folder)}
        except Exception as error:
            outcome = {"failure": failure_message(to_api_error(error)).SerializeToString()}
        finally:
            is_over.set()
        self._transact(lambda connection: lease.release(connection, **outcome))

    def _write(self, request: CutVideoRequest, folder: str) -> int:
        size_bytes = 0
        with self._shelf.open(request.procedure_id) as stored:
            for content in self._decoders.stream(_chunks, stored, request, self._settings):
                self._shelf.keep(_chunk_key(request, folder, size_bytes), content)
                size_bytes += len(content)
        return size_bytes

    def _transact(self, change: Callable[[sa.Connection], object]) -> None:
        def attempt() -> None:
            with self._shelf.database.writing() as connection:
                change(connection)

        self._supervisor.retry_on_outage(attempt)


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


def _chunk_key(request: CutVideoRequest, folder: str, offset_bytes: int) -> str:
    return f"{request.procedure_id}/videos/{folder}/{offset_bytes:013}"
