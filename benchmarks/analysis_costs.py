"""Where the CPU time of `analyze` goes, which limits the ratios of `benchmarks.speed`.

    python -m benchmarks.analysis_costs [--repeats 3]

The videos are one minute of those in `benchmarks.speed`. Each figure is the median CPU time of all
threads. Starting the program and making the report's pictures are left out.
"""

import argparse
import math
import statistics
import time
from contextlib import suppress
from itertools import count

import av

from benchmarks import speed
from endoparse import Analyzer
from endoparse.analysis import Request
from endoparse.timeline.labels import Procedure
from endoparse.video.decoding.reader import Reader, RecordingEndedError
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState

REQUEST = Request(Procedure.COLONOSCOPY)


def decode_every_frame(video, **options):
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.codec_context.options = "AUTO", options
        for _ in container.decode(stream):
            pass


def decode_for_samples(analyzer, video):
    recording, rate_hz = analyzer.open([video], REQUEST), analyzer.bundle.manifest.sample_rate_hz

    def next_wanted_seconds(from_seconds):
        return math.ceil(from_seconds * rate_hz - 1e-6) / rate_hz

    reader = Reader(recording, next_wanted_seconds, recording.max_shift_seconds, reads_ahead=True)
    with reader, suppress(RecordingEndedError):
        for index in count():
            reader.screen_at(index / rate_hz)


def take_samples(analyzer, video):
    manifest = analyzer.bundle.manifest
    sampler = RecordingSampler(
        analyzer.open([video], REQUEST),
        SamplerState(),
        manifest.sample_rate_hz,
        manifest.encoder.preprocessing.side_px,
        with_thumbnails=True,
    )
    for _ in sampler:
        pass


def print_costs(analyzer, video, repeats):
    steps = {
        "Decoding every frame": lambda: decode_every_frame(video),
        "  without the loop filter": lambda: decode_every_frame(video, skip_loop_filter="all"),
        "Decoding what the samples need": lambda: decode_for_samples(analyzer, video),
        "  with sampling and thumbnails": lambda: take_samples(analyzer, video),
        "  with the networks too": lambda: analyzer.run([video], REQUEST),
    }
    rounds = [[cpu_seconds(step) for step in steps.values()] for _ in range(repeats)]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for title, seconds in zip(steps, medians, strict=True):
        print(f"{title:32} {seconds:5.1f} s  {seconds / medians[0]:.2f}", flush=True)


def cpu_seconds(step):
    started = time.process_time()
    step()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    repeats, analyzer = parser.parse_args().repeats, Analyzer()
    for b_frames in speed.MAX_RATIOS:
        print("With B-frames" if b_frames else "Without B-frames")
        video = speed.make_video(speed.FOLDER, 1, b_frames)
        print_costs(analyzer, video, repeats)
        video.unlink()


if __name__ == "__main__":
    main()
