"""Reports the progress of long jobs on standard error."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from endoparse.timecode import format_seconds

T = TypeVar("T")

_LOG_EVERY_SECONDS = 30
_console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def log(message: str) -> None:
    _console.print(message)


def with_progress(items: Iterable[T], title: str, total: int, done: int = 0) -> Iterator[T]:
    """Yield the remaining items, with a bar on a terminal or occasional lines in a log."""
    if done == total:
        return
    if _console.is_terminal:
        yield from track(items, title, total, completed=done, console=_console)
        return
    log(title)
    started_at = logged_at = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            left = format_seconds((logged_at - started_at) / count * (total - done - count))
            log(f"  {done + count} of {total}, about {left} left")
