"""A client that sends live frames over gRPC, and loses none when the connection breaks."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import grpc
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.recordings_pb2 import (
    FinishRecordingRequest,
    Frame,
    GetRecordingRequest,
    StreamFramesRequest,
)
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from endoparse_api.v1.rooms_pb2 import StateCecumRequest, UndoCecumRequest
from endoparse_api.v1.rooms_pb2_grpc import RoomServiceStub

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
        self._rooms = RoomServiceStub(channel)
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

    def state_cecum(self) -> float | None:
        """States that the last frame sent shows the arrival at the cecum.

        Returns the time that counts, in seconds from the first frame. It is an earlier statement's
        if the exam has one. This blocks during an outage, so call it from a thread of its own.
        """
        frame_seconds = self._last_seconds
        if frame_seconds == -math.inf:
            raise ApiError(ErrorReason.WRONG_STATE, "send a frame first")
        request = StateCecumRequest(
            procedure_id=self._procedure_id,
            at_seconds=frame_seconds - self._wait_for_origin_seconds(),
            request_id=str(uuid.uuid4()),
        )
        stated = self._call(self._rooms.StateCecum, request)
        return float(stated.at_seconds) if stated.HasField("at_seconds") else None

    def undo_cecum(self, at_seconds: float) -> None:
        """Takes back the time that `state_cecum` returned."""
        request = UndoCecumRequest(procedure_id=self._procedure_id, at_seconds=at_seconds)
        self._call(self._rooms.UndoCecum, request)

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

    def _wait_for_origin_seconds(self) -> float:
        """The first frame's time, which may be that of an earlier client of the procedure."""
        request = GetRecordingRequest(procedure_id=self._procedure_id)
        deadline_seconds = time.monotonic() + self._retry_seconds
        while True:
            recording = self._call(self._stub.GetRecording, request)
            if recording.HasField("origin_seconds"):
                return float(recording.origin_seconds)
            if self._sending.done() or time.monotonic() > deadline_seconds:
                raise ApiError(ErrorReason.WRONG_STATE, "the server has stored no frame")
            time.sleep(_RETRY_PAUSE_SECONDS)

    def _call(self, method: Callable[..., Any], request: object) -> Any:
        def attempt() -> Any:
            try:
                return method(request, metadata=self._metadata, timeout=30)
            except grpc.RpcError as error:
                raise ApiError.from_rpc_error(error) from error

        return Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, ApiError) and error.is_outage),
            stop=stop_after_delay(self._retry_seconds),
            wait=wait_fixed(_RETRY_PAUSE_SECONDS),
            reraise=True,
        )(attempt)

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
