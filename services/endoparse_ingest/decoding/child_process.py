"""The program that runs in each process of a `DecoderPool`. It does one task at a time."""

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
from endoparse_ingest.recordings.stored_recording import StoredRecording
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring.logs import start_logging


class Task(NamedTuple):
    work: Callable[..., Any]
    stored: StoredRecording
    args: tuple[object, ...]
    kwargs: dict[str, object]
    # True if `work` yields its results, and False if it returns one result.
    is_stream: bool


class Reply(StrEnum):
    BEGUN = "begun"
    ITEM = "item"
    END = "end"
    ERROR = "error"


def main() -> None:
    start_logging("ingest")
    # Ignore signals to the whole service, or a shutdown would look like a decoder crash. This
    # process exits when its parent does.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            _perform(
                connection.recv(), lambda reply, content: connection.send((str(reply), content))
            )
    os._exit(0)


def _perform(task: Task, send: Callable[[Reply, object], None]) -> None:
    send(Reply.BEGUN, None)
    try:
        with task.stored:
            result = task.work(task.stored, *task.args, **task.kwargs)
            for item in result if task.is_stream else [result]:
                task.stored.raise_read_error()
                send(Reply.ITEM, item)
    except ConnectionError:
        raise
    except Exception as error:
        # `to_api_error` logs an unexpected error here, because the parent gets no traceback.
        send(Reply.ERROR, error if isinstance(error, RefusedError) else to_api_error(error))
    else:
        send(Reply.END, None)


def _exit_with_parent() -> None:
    """The parent never writes to standard input, so the read returns when the parent exits."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
