"""Receiving a recording as files."""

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
from endoparse_api.resources import MAX_PARTS
from endoparse_api.v1.internal_pb2 import ClaimRunRequest, RefuseRecordingRequest
from endoparse_api.v1.internal_pb2_grpc import RegistryServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.procedures_pb2 import Context
from endoparse_api.v1.recordings_pb2 import UploadHeader, UploadRecordingRequest
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_reader import Stored
from endoparse_ingest.recordings.recording_store import RecordingStore, Writer
from endoparse_ingest.tables import RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.messaging.serialization import failure_message
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.object_storage import CHUNK_BYTES

_HEAD_BYTES = 2**16
_log = logging.getLogger(__name__)


class Uploads:
    def __init__(
        self,
        shelf: RecordingStore,
        decoders: DecoderPool,
        registry: RegistryServiceStub,
        settings: Settings,
    ) -> None:
        self._decoders = decoders
        self._shelf, self._registry, self._settings = shelf, registry, settings

    def receive(
        self, run: Run, header: UploadHeader, requests: Iterator[UploadRecordingRequest]
    ) -> None:
        number = header.part if header.HasField("part") else 1
        count = header.part_count if header.HasField("part_count") else 1
        if not 1 <= number <= count <= MAX_PARTS or header.offset_bytes < 0:
            message = f"parts are numbered from 1 to part_count, which is at most {MAX_PARTS}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        if not 0 <= header.counter <= MAX_COUNTER:
            raise ApiError(ErrorReason.INVALID_ARGUMENT, f"counter is from 0 to {MAX_COUNTER}")
        opened = self._open(run.procedure_id, number, count, header)
        if opened is None:
            self._compare(run.procedure_id, number, count, header.offset_bytes, requests)
            return
        writer, other_bytes = opened
        try:
            check_size(other_bytes + header.size_bytes, self._settings)
            if not self._store(writer, other_bytes, requests):
                return
            if header.HasField("size_bytes") and writer.offset_bytes != header.size_bytes:
                message = f"the part ended after {writer.offset_bytes} bytes, not at its size"
                raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
            self._complete(run, writer, count)
        except RefusedError as refusal:
            self._refuse(writer, ApiError.from_refusal(refusal))
            raise

    def _open(
        self, procedure_id: str, number: int, count: int, header: UploadHeader
    ) -> tuple[Writer, int] | None:
        """The writer, and the size of the other parts; None if the recording is accepted."""
        offset_bytes = header.offset_bytes
        with self._shelf.changing(procedure_id) as (connection, row):
            if row and row.kind != RecordingKind.UPLOAD:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has live input")
            if row and row.state != RecordingState.RECEIVING:
                return None
            unused = []
            if row is None or row.part_count != count:
                if row and (number, offset_bytes) != (1, 0):
                    message = f"the upload was begun with a part_count of {row.part_count}"
                    raise ApiError(ErrorReason.WRONG_STATE, message)
                unused = shelving.discard(connection, procedure_id)
                new = {
                    "kind": RecordingKind.UPLOAD,
                    "state": RecordingState.RECEIVING,
                    "part_count": count,
                }
                connection.execute(sa.insert(RecordingRow), new | {"procedure_id": procedure_id})
            others = {part.number: part for part in shelving.parts_of(connection, procedure_id)}
            earlier = others.pop(number, None)
            if offset_bytes > (stored_bytes := earlier.stored_bytes if earlier else 0):
                message = f"{stored_bytes} bytes of this part are stored; go on from there"
                raise ApiError(ErrorReason.WRONG_OFFSET, message)
            writer, cut = shelving.open_part(connection, procedure_id, number, offset_bytes)
            kept = earlier.as_dict() if earlier and offset_bytes else {}
            stated = {
                name: getattr(header, name) if header.HasField(name) else kept.get(name)
                for name in ("counter", "size_bytes")
            }
            head_sha256 = kept.get("head_sha256") if offset_bytes >= _HEAD_BYTES else None
            shelving.update_part(connection, writer, head_sha256=head_sha256, **stated)
        self._shelf.remove(unused + cut)
        return writer, sum(part.stored_bytes for part in others.values())

    def _store(
        self, writer: Writer, other_bytes: int, requests: Iterator[UploadRecordingRequest]
    ) -> bool:
        """Whether the part's end came. A call that is cancelled can look like one that ended."""
        held, has_end = bytearray(), False

        def flush() -> None:
            with self._shelf.appending(writer, bytes(held)) as (connection, _):
                shelving.update(connection, writer.procedure_id, heard_epoch_seconds=time.time())
                if not writer.offset_bytes and (has_end or len(held) >= _HEAD_BYTES):
                    head_sha256 = hashlib.sha256(held[:_HEAD_BYTES]).hexdigest()
                    shelving.update_part(connection, writer, head_sha256=head_sha256)
            held.clear()

        for request in requests:
            if has_end := request.HasField("end"):
                break
            held += request.data
            check_size(other_bytes + writer.offset_bytes + len(held), self._settings)
            if len(held) >= CHUNK_BYTES:
                flush()
        flush()
        return has_end

    def _complete(self, run: Run, writer: Writer, count: int) -> None:
        with self._shelf.appending(writer, b"") as (connection, _):
            shelving.update_part(connection, writer, is_complete=True)
            parts = shelving.parts_of(connection, run.procedure_id)
        if sum(part.is_complete for part in parts) < count:
            return
        if empty := [part.number for part in parts if not part.stored_bytes and count > 1]:
            raise RefusedError(Cause.EMPTY_FILE, f"part {empty[0]}: the file is empty")
        with self._shelf.open(run.procedure_id) as stored:
            self._decoders.call(_check, stored, self._settings)
            headers = dict.fromkeys(filter(None, map(read_context, stored.parts)))
        claim = ClaimRunRequest(
            run=run, recorded_contexts=[to_message(h, Context) for h in headers]
        )
        # From this commit on the recording is accepted, and its job outlives any process.
        with self._shelf.appending(writer, b"") as (connection, _):
            if shelving.parts_of(connection, run.procedure_id) != parts:
                return
            shelving.update(connection, run.procedure_id, state=RecordingState.ACCEPTED)
            enqueue(connection, claim, Lane.BULK)
        _log.info("accepted a recording", extra=procedure_extra(run.procedure_id))
        # So that the caller's next look shows it. The job does the same, should this fail.
        with suppress(ApiError):
            self._registry.ClaimRun(claim)

    def _refuse(self, writer: Writer, error: ApiError) -> None:
        with self._shelf.appending(writer, b"") as (connection, _):
            unused = shelving.discard(connection, writer.procedure_id)
        self._shelf.remove(unused)
        self._registry.RefuseRecording(
            RefuseRecordingRequest(procedure_id=writer.procedure_id, failure=failure_message(error))
        )

    def _compare(
        self,
        procedure_id: str,
        number: int,
        count: int,
        offset_bytes: int,
        requests: Iterator[UploadRecordingRequest],
    ) -> None:
        """A caller that never heard its answer sends the same again. Anything else is refused."""
        different = ApiError(ErrorReason.ALREADY_EXISTS, "the procedure has another recording")
        with self._shelf.open(procedure_id) as stored:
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


def _check(stored: Stored, settings: Settings) -> None:
    """Raises `RefusedError` unless it is video within the limits. FFmpeg decodes a few frames."""
    stored.probe(settings)
