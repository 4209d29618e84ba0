"""The whole pipeline in one process: a recording in, a report out."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from endoparse.cores import usable_cores
from endoparse.models.bundle import DEFAULT_BUNDLE, Bundle, load_bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.encoder import Encoder
from endoparse.models.manifest import EncoderSpec
from endoparse.models.observations import Observations, encode_samples
from endoparse.models.temporal import FinalNetwork
from endoparse.report import Report, build_report, find_safe_thumbnails
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements
from endoparse.timeline.tracks import Tracks
from endoparse.video.files.opening import open_recording
from endoparse.video.files.recording import Recording
from endoparse.video.files.source import Source
from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.samples.from_recording import (
    RecordingSampler,
    first_sample,
    jpegs_at,
    max_shift_seconds,
)
from endoparse.video.samples.sampler import Sample, SamplerState

PathLike: TypeAlias = str | os.PathLike[str]
# Called with the seconds of video done so far, and with the total if the file states one.
OnProgress: TypeAlias = Callable[[float, float | None], None]

_BATCH_SAMPLES = 16


@dataclass(frozen=True)
class Request:
    """How to analyse a recording. An impossible request raises `ValueError`."""

    procedure: Procedure
    from_seconds: float = 0.0
    to_seconds: float = math.inf
    statements: Statements = field(default_factory=Statements)

    def __post_init__(self) -> None:
        at, until = self.statements.cecum_at_seconds, self.statements.cecum_until_seconds
        if not 0 <= self.from_seconds < self.to_seconds:
            raise ValueError("the range to analyse must end after it starts")
        if at is not None and self.procedure is not Procedure.COLONOSCOPY:
            raise ValueError("only a colonoscopy has a cecum time")
        if at is not None and not self.from_seconds <= at < self.to_seconds:
            raise ValueError("the cecum time must be within the range to analyse")
        if until is not None and (at is None or until <= at):
            raise ValueError("a time of leaving the cecum needs an earlier time of reaching it")
        entry_seconds, exit_seconds = self.statements.entry_seconds, self.statements.exit_seconds
        if entry_seconds is not None and exit_seconds is not None and exit_seconds <= entry_seconds:
            raise ValueError("the exit must come after the entry")
        ruled_out = self.statements.ruled_out
        if ruled_out and self.procedure is not Procedure.COLONOSCOPY:
            raise ValueError("only a colonoscopy can fail to reach the cecum")
        if ruled_out and (
            at is not None or any(m.label in ruled_out for m in self.statements.added)
        ):
            raise ValueError("the cecum cannot be both reached and not reached")
        self.statements.check_findings_suit(self.procedure)


@dataclass(frozen=True)
class Analysis:
    report: Report
    # The per-sample probabilities behind the report.
    tracks: Tracks
    recording: Recording
    # The encoder's output for each sample, including its features.
    encoded: EncodedRecording
    # Small JPEGs by their times, made while decoding. Only frames that are safe to show have one.
    thumbnails: Mapping[float, bytes]

    def pictures(
        self, read_jpegs: Callable[..., dict[float, bytes]] = jpegs_at
    ) -> dict[float, bytes]:
        """A JPEG for each picture in the report, by its time.

        The storyboard's are thumbnails. Key frames are read from the recording again, at full size.
        `read_jpegs` stands in for `jpegs_at`, for a caller that has some of them already.
        """
        storyboard, thumbnails = self.report.storyboard, self.thumbnails
        pictures = {at: thumbnails[at] for f in storyboard if (at := f.at_seconds) in thumbnails}
        missing = [(f.at_seconds, f.crop) for f in storyboard if f.at_seconds not in pictures]
        key_frames = [(frame.at_seconds, frame.crop) for frame in self.report.all_key_frames]
        pictures |= read_jpegs(self.recording, missing, thumbnail_jpeg)
        return pictures | read_jpegs(self.recording, key_frames)


class Analyzer:
    """Loads a bundle once, to analyse any number of recordings."""

    def __init__(self, model: PathLike | Bundle = DEFAULT_BUNDLE, settings: Settings | None = None):
        self.bundle = model if isinstance(model, Bundle) else load_bundle(model)
        self._settings = settings or Settings()
        self._encoder = Encoder(self.bundle, self._settings.encoder_device)
        self._final_network = cache(partial(FinalNetwork, self.bundle))

    def run(
        self,
        parts: Sequence[PathLike | Source] | Recording,
        request: Request,
        on_progress: OnProgress | None = None,
        *,
        with_thumbnails: bool = True,
    ) -> Analysis:
        """Analyse one recording, given as its parts in order. Bad input raises `RefusedError`.

        `parts` may also be what `open` has returned for this request.
        Thumbnails take about 20 MB of memory for each hour of video.
        """
        manifest = self.bundle.manifest
        # Load the network first, so that a faulty bundle fails before a long video is decoded.
        self._final_network(request.procedure)
        recording = parts if isinstance(parts, Recording) else self.open(parts, request)
        first_index, start_seconds = first_sample(request.from_seconds, manifest.sample_rate_hz)
        sampler = RecordingSampler(
            recording,
            SamplerState(first_index),
            manifest.sample_rate_hz,
            manifest.encoder.preprocessing.side_px,
            request.to_seconds,
            with_thumbnails=with_thumbnails,
        )
        end_seconds = min(recording.estimated_seconds or math.inf, request.to_seconds)
        total_seconds = end_seconds - start_seconds if math.isfinite(end_seconds) else None

        batches, thumbnails = [], {}

        def samples() -> Iterator[Sample]:
            for sample in sampler:
                if sample.thumbnail:
                    thumbnails[sample.thumbnail.at_seconds] = sample.thumbnail.jpeg
                yield sample

        for batch in encode_all_samples(samples(), manifest.encoder, self._encoder):
            batches.append(batch)
            if on_progress:
                on_progress(len(batches) * _BATCH_SAMPLES / manifest.sample_rate_hz, total_seconds)
        analysed = Span(start_seconds, sampler.end_seconds)
        encoded = EncodedRecording.from_batches(batches, analysed, manifest, sampler.missing_parts)
        return self.run_encoded(recording, encoded, request, thumbnails)

    def run_encoded(
        self,
        recording: Recording,
        encoded: EncodedRecording,
        request: Request,
        thumbnails: Mapping[float, bytes],
    ) -> Analysis:
        """Analyse again from an earlier `Analysis.encoded`, without decoding the recording.

        `thumbnails` are the earlier analysis's. Those that are no longer safe to show are dropped.
        """
        tracks = encoded.tracks(self.bundle.manifest, self._final_network(request.procedure))
        report = build_report(
            tracks,
            self.bundle,
            request.procedure,
            request.statements,
            self._settings.max_outside_seconds,
        )
        safe = find_safe_thumbnails(tracks, report, self._settings.max_outside_seconds)
        shown = {at: thumbnails[at] for at in safe.at_seconds.tolist() if at in thumbnails}
        return Analysis(report, tracks, recording, encoded, shown)

    def open(self, parts: Sequence[PathLike | Source], request: Request) -> Recording:
        files = [part if isinstance(part, Source) else Path(part) for part in parts]
        rate_hz = self.bundle.manifest.sample_rate_hz
        shift_seconds = max_shift_seconds(rate_hz, request.from_seconds, request.to_seconds)
        return replace(open_recording(files, self._settings), max_shift_seconds=shift_seconds)


def encode_all_samples(
    samples: Iterable[Sample], spec: EncoderSpec, encoder: Encoder
) -> Iterator[Observations]:
    """Encode on other threads while this thread decodes. Only a few batches wait in memory."""
    remaining, workers = iter(samples), min(usable_cores(), 8)
    pending: deque[Future[Observations]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while batch := list(islice(remaining, _BATCH_SAMPLES)):
            pending.append(pool.submit(encode_samples, batch, spec, encoder.encode))
            if len(pending) > workers:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def analyze(
    path: PathLike | Sequence[PathLike],
    *,
    procedure: Procedure | str,
    model: PathLike = DEFAULT_BUNDLE,
    from_seconds: float = 0.0,
    to_seconds: float = math.inf,
    cecum_at_seconds: float | None = None,
    cecum_until_seconds: float | None = None,
    altered_anatomy: bool = False,
    entry_seconds: float | None = None,
    exit_seconds: float | None = None,
    same_exam: bool = False,
) -> Report:
    """Analyse a video file, or a list of files that are the parts of one recording.

    `model` is a bundle's folder, or the name of a shipped one. Times count from the first frame.
    Input that cannot be used raises `RefusedError`. For many videos, for progress or for the
    pictures, use `Analyzer`.
    """
    statements = Statements(
        cecum_at_seconds=cecum_at_seconds,
        cecum_until_seconds=cecum_until_seconds,
        altered_anatomy=altered_anatomy,
        entry_seconds=entry_seconds,
        exit_seconds=exit_seconds,
        same_exam=same_exam,
    )
    request = Request(Procedure(procedure), from_seconds, to_seconds, statements)
    parts = [path] if isinstance(path, str | os.PathLike) else path
    return Analyzer(model).run(parts, request, with_thumbnails=False).report
