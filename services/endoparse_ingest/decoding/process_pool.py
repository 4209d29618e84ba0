"""Reading stored recordings in child processes, so that a video that crashes FFmpeg fails alone."""

import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, Full, LifoQueue
from typing import Any, Concatenate, ParamSpec, TypeVar

from endoparse.errors import Cause, RefusedError
from endoparse_ingest.decoding.child_process import Answer, Task
from endoparse_ingest.recordings.recording_reader import Stored
from endoparse_runtime.errors import outage
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.supervisor import Supervisor

P = ParamSpec("P")
T = TypeVar("T")

# A process may also be killed by an operator or for lack of memory, so one death proves nothing.
_MAX_DEATHS = 3
# A process takes a second to start, and about 150 MB to keep.
_MAX_IDLE_PROCESSES = 2
_MAX_CALLS_AT_ONCE = 4
_POLL_SECONDS = 0.2
_log = logging.getLogger(__name__)


class DecoderPool:
    """The work is a module's own function, whose arguments and results can be pickled."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._idle: LifoQueue[_Process] = LifoQueue(_MAX_IDLE_PROCESSES)
        self._calls = threading.Semaphore(_MAX_CALLS_AT_ONCE)

    def call(
        self,
        work: Callable[Concatenate[Stored, P], T],
        stored: Stored,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """For short work, of which any number may be asked for at once."""
        result: T
        with self._calls:
            (result,) = self._results(Task(work, stored, args, kwargs, is_stream=False))
        return result

    def stream(
        self,
        work: Callable[Concatenate[Stored, P], Iterator[T]],
        stored: Stored,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Generator[T]:
        """`work` must give the same items each time, as it starts again if its process dies."""
        return self._results(Task(work, stored, args, kwargs, is_stream=True))

    def _results(self, task: Task) -> Generator[Any]:
        given = deaths = 0
        while deaths < _MAX_DEATHS:
            process = self._take()
            try:
                for number, item in enumerate(process.results(task), 1):
                    if number > given:
                        given, deaths = number, 0
                        yield item
                return
            except _DiedError:
                deaths += 1
                _log.warning(
                    "a decoder process died", extra=procedure_extra(task.stored.row.procedure_id)
                )
            finally:
                self._put_back(process)
        raise RefusedError(Cause.UNDECODABLE, "the video crashes the decoder each time it is read")

    def _take(self) -> "_Process":
        with suppress(Empty):
            while not (process := self._idle.get_nowait()).is_running:
                process.end()
            return process
        return _Process(self._supervisor)

    def _put_back(self, process: "_Process") -> None:
        if process.is_idle:
            with suppress(Full):
                self._idle.put_nowait(process)
                return
        process.end()


class _DiedError(Exception):
    """The process ended in the middle of a task."""


class _Process:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "endoparse_ingest.decoding.child_process"]
            try:
                self._child = subprocess.Popen(
                    [*command, str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                )
            except OSError as error:
                ours.close()
                raise outage(f"a decoder process cannot start: {error.strerror}") from error
        self._connection = Connection(ours.detach())
        self.is_idle = True

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def results(self, task: Task) -> Iterator[Any]:
        self.is_idle = False
        try:
            self._connection.send(task)
            self._receive()
        except (EOFError, OSError) as error:
            # It had not touched the video, so the video is not to blame.
            raise outage("a decoder process ended before it began its work") from error
        while True:
            try:
                answer, content = self._receive()
            except (EOFError, OSError) as error:
                raise _DiedError from error
            self.is_idle = answer is not Answer.ITEM
            if answer is Answer.ERROR:
                raise content
            if answer is Answer.END:
                return
            yield content

    def end(self) -> None:
        with self._child, self._connection:
            self._child.kill()

    def _receive(self) -> tuple[Answer, Any]:
        while not self._connection.poll(_POLL_SECONDS):
            self._supervisor.pause()
        answer, content = self._connection.recv()
        return Answer(answer), content
