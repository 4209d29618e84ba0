"""The child process of `decoders.Decoders`, which does one task after another."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from endoparse.errors import RefusedError
from endoparse_ingest.recordings.recording_reader import Stored
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring.logs import start_logging


class Task(NamedTuple):
    work: Callable[..., Any]
    stored: Stored
    args: tuple[object, ...]
    kwargs: dict[str, object]
    # Whether the work yields its results, or returns one.
    is_stream: bool


class Answer(StrEnum):
    BEGUN = "begun"
    ITEM = "item"
    END = "end"
    ERROR = "error"


def main() -> None:
    start_logging("ingest")
    # A signal to the whole group must not look like a crash. This process ends with its parent.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            _do(connection.recv(), lambda answer, content: connection.send((str(answer), content)))
    os._exit(0)


def _do(task: Task, tell: Callable[[Answer, object], None]) -> None:
    tell(Answer.BEGUN, None)
    try:
        with task.stored:
            result = task.work(task.stored, *task.args, **task.kwargs)
            for item in result if task.is_stream else [result]:
                task.stored.check()
                tell(Answer.ITEM, item)
    except ConnectionError:
        raise
    except Exception as error:
        # A fault of ours is logged here, where its traceback is.
        tell(Answer.ERROR, error if isinstance(error, RefusedError) else to_api_error(error))
    else:
        tell(Answer.END, None)


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, and never writes to it."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
