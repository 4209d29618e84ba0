"""Analyses a folder's short videos before their turn.

Opening a file, starting its decoder and writing its report each use one core. With two videos
under way, one fills the cores that the other leaves idle.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from endoparse.analysis import OnProgress, Request
from endoparse_cli.local.cache import CachedAnalysis

Analyze: TypeAlias = Callable[[Sequence[Path], Request, OnProgress], CachedAnalysis]

# About three minutes of 1080p. A longer video keeps the cores busy by itself, and two at once would
# only delay the first one's report.
_MAX_SHORT_BYTES = 256 * 2**20
_PROGRESS_EVERY_SECONDS = 0.1


class _Job:
    def __init__(self, parts: Sequence[Path], request: Request) -> None:
        self.parts, self.request = parts, request
        self.future: Future[CachedAnalysis] = Future()
        self.progress: tuple[float, float | None] = (0.0, None)
        self.is_cancelled = False

    def note_progress(self, done_seconds: float, total_seconds: float | None) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.progress = done_seconds, total_seconds


class LookAhead:
    """After any `start`, call `close` once no more results will be asked for."""

    def __init__(self, analyze: Analyze) -> None:
        self._analyze = analyze
        self._pool = ThreadPoolExecutor(2)
        self._jobs: list[_Job] = []

    def start(self, parts: Sequence[Path], request: Request) -> None:
        """Start on a recording that `analyze` will soon be asked for, if it is short."""
        with suppress(OSError):
            if sum(part.stat().st_size for part in parts) <= _MAX_SHORT_BYTES:
                self._jobs.append(job := _Job(parts, request))
                job.future = self._pool.submit(self._analyze, parts, request, job.note_progress)

    def analyze(
        self, parts: Sequence[Path], request: Request, on_progress: OnProgress
    ) -> CachedAnalysis:
        job = next((e for e in self._jobs if (e.parts, e.request) == (parts, request)), None)
        if job is None:
            return self._analyze(parts, request, on_progress)
        while not wait([job.future], _PROGRESS_EVERY_SECONDS).done:
            on_progress(*job.progress)
        # Results are asked for in order, so any earlier one is no longer wanted.
        self._cancel(self._jobs.index(job) + 1)
        return job.future.result()

    def close(self) -> None:
        """Returns once no thread writes to the cache any more."""
        self._cancel(len(self._jobs))
        self._pool.shutdown(cancel_futures=True)

    def _cancel(self, count: int) -> None:
        for job in self._jobs[:count]:
            job.is_cancelled = True
        del self._jobs[:count]
