"""Receives a recording that is uploaded as one or more files."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.dicom.context import read_context
from endoparse.video.files.limits import check_size
from endoparse.video.files.part_names import MAX_COUNTER
from endoparse_api.convert import to_message
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.recordings import MAX_PARTS
from endoparse_api.v1.internal_pb2 import ClaimRunRequest, RefuseRecordingRequest
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.procedures_pb2 import Context
from endoparse_api.v1.recordings_pb2 import UploadHeader, UploadRecordingRequest
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.recordings import recording_store
from endoparse_ingest.recordings.recording_store import PartWriter, RecordingStore
from endoparse_ingest.recordings.sampling_rule import accepted_upload
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_ingest.tables import RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.object_storage import CHUNK_BYTES

_HEAD_BYTES = 2**16
_log = logging.getLogger(__name__)


class UploadReceiver:
    def __init__(
        self,
        store: RecordingStore,
        decoders: DecoderPool,
        registry: RegistryServiceStub,
        settings: Settings,
    ) -> None:
        self._decoders = decoders
        self._store, self._registry, self._settings = store, registry, settings

    def receive(
        self, run: Run, header: UploadHeader, requests: Iterator[UploadRecordingRequest]
    ) -> None:
        """Store one part. Accept the recording once all its parts are complete."""
        number = header.part if header.HasField("part") else 1
        count = header.part_count if header.HasField("part_count") else 1
        if not 1 <= number <= count <= MAX_PARTS or header.offset_bytes < 0:
            message = f"parts are numbered from 1 to part_count, which is at most {MAX_PARTS}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        if not 0 <= header.counter <= MAX_COUNTER:
            raise ApiError(ErrorReason.INVALID_ARGUMENT, f"counter is from 0 to {MAX_COUNTER}")
        opened = self._open_part(run.procedure_id, number, count, header)
        if opened is None:
            self._require_same_bytes(run.procedure_id, number, count, header.offset_bytes, requests)
            return
        writer, other_bytes = opened
        try:
            check_size(other_bytes + header.size_bytes, self._settings)
            if not self._store_bytes(writer, other_bytes, requests):
                return
            if header.HasField("size_bytes") and writer.offset_bytes != header.size_bytes:
                message = f"the part ended after {writer.offset_bytes} bytes, not at its size"
                raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
            self._complete(run, writer, count)
        except RefusedError as refusal:
            self._refuse(writer, ApiError.from_refusal(refusal))
            raise

    def _open_part(
        self, procedure_id: str, number: int, count: int, header: UploadHeader
    ) -> tuple[PartWriter, int] | None:
        """Return a writer and the size of the other parts, or None if the upload is over."""
        offset_bytes = header.offset_bytes
        with self._store.lock(procedure_id) as (connection, row):
            if row and row.kind != RecordingKind.UPLOAD:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has live input")
            if row and row.state != RecordingState.RECEIVING:
                return None
            unused = []
            if row is None or row.part_count != count:
                if row and (number, offset_bytes) != (1, 0):
                    message = f"the upload was begun with a part_count of {row.part_count}"
                    raise ApiError(ErrorReason.WRONG_STATE, message)
                unused = recording_store.discard(connection, procedure_id)
                new = {
                    "kind": RecordingKind.UPLOAD,
                    "state": RecordingState.RECEIVING,
                    "part_count": count,
                }
                connection.execute(sa.insert(RecordingRow), new | {"procedure_id": procedure_id})
            others = {
                part.number: part for part in recording_store.fetch_parts(connection, procedure_id)
            }
            earlier = others.pop(number, None)
            if offset_bytes > (stored_bytes := earlier.stored_bytes if earlier else 0):
                message = f"{stored_bytes} bytes of this part are stored; go on from there"
                raise ApiError(ErrorReason.WRONG_OFFSET, message)
            writer, truncated = recording_store.open_part(
                connection, procedure_id, number, offset_bytes
            )
            kept = earlier.as_dict() if earlier and offset_bytes else {}
            stated = {
                name: getattr(header, name) if header.HasField(name) else kept.get(name)
                for name in ("counter", "size_bytes")
            }
            head_sha256 = kept.get("head_sha256") if offset_bytes >= _HEAD_BYTES else None
            recording_store.update_part(connection, writer, head_sha256=head_sha256, **stated)
        self._store.remove(unused + truncated)
        return writer, sum(part.stored_bytes for part in others.values())

    def _store_bytes(
        self, writer: PartWriter, other_bytes: int, requests: Iterator[UploadRecordingRequest]
    ) -> bool:
        """Return whether the `end` message came. A cancelled call looks like a finished one."""
        buffer, has_end = bytearray(), False

        def flush() -> None:
            with self._store.appending(writer, bytes(buffer)) as (connection, _):
                recording_store.update(
                    connection, writer.procedure_id, heard_epoch_seconds=time.time()
                )
                if not writer.offset_bytes and (has_end or len(buffer) >= _HEAD_BYTES):
                    head_sha256 = hashlib.sha256(buffer[:_HEAD_BYTES]).hexdigest()
                    recording_store.update_part(connection, writer, head_sha256=head_sha256)
            buffer.clear()

        for request in requests:
            if has_end := request.HasField("end"):
                break
            buffer += request.data
            check_size(other_bytes + writer.offset_bytes + len(buffer), self._settings)
            if len(buffer) >= CHUNK_BYTES:
                flush()
        flush()
        return has_end

    def _complete(self, run: Run, writer: PartWriter, count: int) -> None:
        with self._store.appending(writer, b"") as (connection, _):
            recording_store.update_part(connection, writer, is_complete=True)
            parts = recording_store.fetch_parts(connection, run.procedure_id)
        if sum(part.is_complete for part in parts) < count:
            return
        if empty := [part.number for part in parts if not part.stored_bytes and count > 1]:
            raise RefusedError(Cause.EMPTY_FILE, f"part {empty[0]}: the file is empty")
        with self._store.open(run.procedure_id) as stored:
            self._decoders.call(_check_video, stored, self._settings)
            headers = dict.fromkeys(filter(None, map(read_context, stored.parts)))
        claim = ClaimRunRequest(
            run=run, recorded_contexts=[to_message(h, Context) for h in headers]
        )
        # This commit accepts the recording. Its job then survives the death of any process.
        with self._store.appending(writer, b"") as (connection, _):
            if recording_store.fetch_parts(connection, run.procedure_id) != parts:
                return
            recording_store.update(connection, run.procedure_id, **accepted_upload(run))
            enqueue(connection, claim, Lane.BULK)
        _log.info("accepted a recording", extra=procedure_extra(run.procedure_id))
        # Tell report now, so that the caller sees the new state at once. The job tells it too.
        with suppress(ApiError):
            self._registry.ClaimRun(claim)

    def _refuse(self, writer: PartWriter, error: ApiError) -> None:
        with self._store.appending(writer, b"") as (connection, _):
            unused = recording_store.discard(connection, writer.procedure_id)
        self._store.remove(unused)
        self._registry.RefuseRecording(
            RefuseRecordingRequest(procedure_id=writer.procedure_id, failure=failure_message(error))
        )

    def _require_same_bytes(
        self,
        procedure_id: str,
        number: int,
        count: int,
        offset_bytes: int,
        requests: Iterator[UploadRecordingRequest],
    ) -> None:
        """Accept a repeat of a finished upload only if its bytes are the same.

        A caller that did not receive the first answer sends the same file again.
        """
        different = ApiError(ErrorReason.ALREADY_EXISTS, "the procedure has another recording")
        with self._store.open(procedure_id) as stored:
            if count != len(stored.parts) or offset_bytes > stored.parts[number - 1].size_bytes:
                raise different
            with stored.parts[number - 1].open() as file:
                file.seek(offset_bytes)
                for request in requests:
                    if (
                        file.read(1 if request.HasField("end") else len(request.data))
                        != request.data
                    ):
                        raise different


def _check_video(stored: StoredRecording, settings: Settings) -> None:
    """Raise `RefusedError` unless the upload is video within the limits.

    It decodes a few frames.
    """
    stored.probe(settings)
