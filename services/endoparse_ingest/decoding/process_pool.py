"""Reads recordings in child processes, so that a video that crashes FFmpeg fails alone."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar

from endoparse.errors import Cause, RefusedError
from endoparse_ingest.decoding.child_process import Reply, Task
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_runtime.errors import outage
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.supervisor import Supervisor

P = ParamSpec("P")
T = TypeVar("T")

# One death does not prove that the video is bad: an operator or the OOM killer may be the cause.
_MAX_DEATHS = 3
# A process takes a second to start, and uses about 150 MB while it is idle. A review page makes
# several calls at once, so spare processes are ended only after they have gone unused for a while.
_KEPT_PROCESSES = 2
_SPARE_PROCESS_SECONDS = 120
_MAX_CALLS_AT_ONCE = 4
_POLL_SECONDS = 0.2
# When the cores are full, a process with this niceness gets a tenth of another's share.
_BACKGROUND_NICENESS = 10
_log = logging.getLogger(__name__)


class DecoderPool:
    """`work` must be a module-level function whose arguments and results can be pickled."""

    def __init__(
        self, supervisor: Supervisor, has_live_rooms: Callable[[], bool] = lambda: False
    ) -> None:
        self._supervisor, self._has_live_rooms = supervisor, has_live_rooms
        # Each process with the time since when it has been idle, oldest first.
        self._idle: deque[tuple[float, _Process]] = deque()
        self._calls = threading.Semaphore(_MAX_CALLS_AT_ONCE)

    def call(
        self,
        work: Callable[Concatenate[StoredRecording, P], T],
        stored: StoredRecording,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Return the result of short work. Only a few calls run at once, and the others wait."""
        result: T
        with self._calls:
            (result,) = self._results(Task(work, stored, args, kwargs, is_stream=False))
        return result

    def stream(
        self,
        work: Callable[Concatenate[StoredRecording, P], Iterator[T]],
        stored: StoredRecording,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Generator[T]:
        """Yield the results of long work.

        If the process dies, `work` starts again and the items already yielded are skipped. It must
        therefore yield the same items each time.
        """
        return self._results(Task(work, stored, args, kwargs, is_stream=True))

    def stream_in_background(
        self,
        work: Callable[Concatenate[StoredRecording, P], Iterator[T]],
        stored: StoredRecording,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Generator[T]:
        """Like `stream`, but once this replica has a live room, the work gets only spare CPU."""
        return self._results(Task(work, stored, args, kwargs, is_stream=True), is_background=True)

    def end_spare_processes(self, idle_seconds: float = _SPARE_PROCESS_SECONDS) -> None:
        # Other threads may empty the queue meanwhile.
        with suppress(IndexError):
            while len(self._idle) > _KEPT_PROCESSES:
                if time.monotonic() - self._idle[0][0] < idle_seconds:
                    return
                self._idle.popleft()[1].end()

    def _results(self, task: Task, *, is_background: bool = False) -> Generator[Any]:
        def give_way(process: _Process) -> None:
            if is_background and self._has_live_rooms():
                process.lower_priority()

        yielded = deaths = 0
        while deaths < _MAX_DEATHS:
            process = self._take_process()
            try:
                give_way(process)
                for number, item in enumerate(process.results(task), 1):
                    give_way(process)
                    if number > yielded:
                        yielded, deaths = number, 0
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

    def _take_process(self) -> "_Process":
        with suppress(IndexError):
            while not (process := self._idle.pop()[1]).is_running:
                process.end()
            return process
        return _Process(self._supervisor)

    def _put_back(self, process: "_Process") -> None:
        # Only root can raise a priority again, so a lowered process is not reused.
        if process.is_idle and not process.has_low_priority:
            self._idle.append((time.monotonic(), process))
        else:
            process.end()


class _DiedError(Exception):
    """The process ended in the middle of a task."""


class _Process:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        parent_socket, child_socket = socket.socketpair()
        with child_socket:
            command = [sys.executable, "-P", "-m", "endoparse_ingest.decoding.child_process"]
            try:
                self._child = subprocess.Popen(
                    [*command, str(child_socket.fileno())],
                    stdin=subprocess.PIPE,
                    pass_fds=[child_socket.fileno()],
                    # On Linux, only a group's priority applies to all of a process's threads.
                    process_group=0,
                )
            except OSError as error:
                parent_socket.close()
                raise outage(f"a decoder process cannot start: {error.strerror}") from error
        self._connection = Connection(parent_socket.detach())
        self.is_idle, self.has_low_priority = True, False

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def results(self, task: Task) -> Iterator[Any]:
        self.is_idle = False
        try:
            self._connection.send(task)
            self._receive()
        except (EOFError, OSError) as error:
            # The process had not opened the video yet, so the video is not the cause.
            raise outage("a decoder process ended before it began its work") from error
        while True:
            try:
                reply, content = self._receive()
            except (EOFError, OSError) as error:
                raise _DiedError from error
            self.is_idle = reply is not Reply.ITEM
            if reply is Reply.ERROR:
                raise content
            if reply is Reply.END:
                return
            yield content

    def lower_priority(self) -> None:
        if not self.has_low_priority:
            self.has_low_priority = True
            # The process may have died, or the whole service may have a lower priority already.
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self._child.pid, _BACKGROUND_NICENESS)

    def end(self) -> None:
        with self._child, self._connection:
            self._child.kill()

    def _receive(self) -> tuple[Reply, Any]:
        while not self._connection.poll(_POLL_SECONDS):
            self._supervisor.pause()
        reply, content = self._connection.recv()
        return Reply(reply), content
