"""A client that sends live frames over gRPC, and loses none when the connection breaks."""

import math
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import grpc

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.recordings_pb2 import FinishRecordingRequest, Frame, StreamFramesRequest
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub

# Two minutes of 30 frames a second.
_MAX_UNSTORED_FRAMES = 3600
_RETRY_PAUSE_SECONDS = 0.5


class LiveClient:
    """Sends the frames of one procedure. A call that fails raises `ApiError`.

    Use the client in a `with` block. If the block ends without an error, the recording is finished.
    Each frame is kept until the server has stored it, and is sent again during an outage of up to
    `patience_seconds`.
    """

    def __init__(
        self,
        channel: grpc.Channel,
        procedure_id: uuid.UUID | str,
        token: str | None = None,
        *,
        patience_seconds: float = 120.0,
    ) -> None:
        self._stub, self._procedure_id = RecordingServiceStub(channel), str(procedure_id)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._retry_seconds = patience_seconds
        self._changed = threading.Condition()
        self._unstored: list[Frame] = []
        self._is_closed = self._should_finish = False
        self._last_response_seconds, self._last_seconds = time.monotonic(), -math.inf
        # This increases whenever a call ends, which tells that call's request iterator to stop.
        self._call_number = 0
        self._thread = ThreadPoolExecutor(1)
        self._sending = self._thread.submit(self._send_with_retries)

    def send(self, at_seconds: float, jpeg: bytes) -> None:
        """Queues a frame. This blocks only if the server is minutes behind."""
        if not at_seconds > self._last_seconds:
            raise ApiError(ErrorReason.BAD_TIME, "each frame must be later than the last")
        self._last_seconds = at_seconds
        with self._changed:
            while len(self._unstored) >= _MAX_UNSTORED_FRAMES and not self._sending.done():
                self._changed.wait(_RETRY_PAUSE_SECONDS)
            self._unstored.append(Frame(at_seconds=at_seconds, jpeg=jpeg))
            self._changed.notify_all()
        if self._sending.done():
            self._sending.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._changed:
            # After an error the recording stays open, so the caller can try again. If nobody does,
            # the server closes the recording when it has been idle for long enough.
            self._is_closed, self._should_finish = True, error_type is None
            self._changed.notify_all()
        self._thread.shutdown(wait=False)
        if error_type is None:
            self._sending.result()

    def _send_with_retries(self) -> None:
        is_stored = False
        while True:
            try:
                if not is_stored:
                    self._stream()
                    is_stored = True
                if self._should_finish:
                    request = FinishRecordingRequest(procedure_id=self._procedure_id)
                    self._stub.FinishRecording(request, metadata=self._metadata, timeout=30)
                return
            except grpc.RpcError as error:
                failure = ApiError.from_rpc_error(error)
                has_time_left = time.monotonic() - self._last_response_seconds < self._retry_seconds
                is_abandoned = self._is_closed and not self._should_finish
                if not (failure.is_outage and has_time_left) or is_abandoned:
                    raise failure from error
                time.sleep(_RETRY_PAUSE_SECONDS)

    def _stream(self) -> None:
        has_response = threading.Event()
        requests = self._requests(self._call_number, has_response)
        try:
            for response in self._stub.StreamFrames(requests, metadata=self._metadata):
                self._last_response_seconds = time.monotonic()
                if response.HasField("stored_until_seconds"):
                    self._drop_stored(response.stored_until_seconds)
                has_response.set()
        finally:
            with self._changed:
                self._call_number += 1
                self._changed.notify_all()
            has_response.set()

    def _drop_stored(self, stored_seconds: float) -> None:
        with self._changed:
            self._unstored = [each for each in self._unstored if each.at_seconds > stored_seconds]
            self._changed.notify_all()

    def _requests(
        self, call_number: int, has_response: threading.Event
    ) -> Iterator[StreamFramesRequest]:
        yield StreamFramesRequest(procedure_id=self._procedure_id)
        # The first response says which frames the server already has.
        has_response.wait()
        sent_seconds = -math.inf
        while True:
            with self._changed:
                while not (new := [f for f in self._unstored if f.at_seconds > sent_seconds]):
                    if self._is_closed or call_number != self._call_number:
                        return
                    self._changed.wait()
            yield from (StreamFramesRequest(frame=frame) for frame in new)
            sent_seconds = new[-1].at_seconds
