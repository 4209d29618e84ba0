"""How long `analyze` takes against merely decoding every frame, and how much memory it needs.

    python benchmarks/speed.py [--minutes 4] [--long-minutes 80] [--repeats 3]

The video is the real colon clip on a 1080p30 processor screen, with sensor noise, as H.264 at
12 Mbit/s. Half a minute of it is encoded and then repeated to length. Both sides are timed as whole
commands, start-up included, turn about.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

ROOT = Path(__file__).parents[1]
CLIP = ROOT.parent / "shared" / "data" / "clips" / "colon_72s.mp4"
FOLDER = ROOT / "build" / "benchmarks"
RATE_HZ, LOOP_SECONDS, LOOP_START_SECONDS = 30, 30, 20
MAX_RATIO, MAX_PEAK_MB = 1.3, 1000

DECODE = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_type = "AUTO"
    for frame in container.decode(video=0):
        pass
"""


def screens():
    with av.open(str(CLIP)) as container:
        frames = list(container.decode(video=0))
    times = [frame.time for frame in frames]
    noise = np.random.default_rng(0).integers(0, 9, (1100, 1400, 1), np.uint8).repeat(3, axis=2)
    for index in range(LOOP_SECONDS * RATE_HZ):
        frame = frames[np.searchsorted(times, LOOP_START_SECONDS + index / RATE_HZ)]
        picture = cv2.resize(frame.to_ndarray(format="rgb24")[8:-6, 28:-24], (1350, 1080))
        y, x = index * 7 % 20, index * 13 % 50
        screen = np.zeros((1080, 1920, 3), np.uint8)
        screen[:, 560:1910] = cv2.subtract(picture, noise[y : y + 1080, x : x + 1350])
        cv2.putText(screen, f"BENCHMARK {index}", (40, 90), 0, 1.4, (255, 255, 255), 2)
        yield screen


def encode_loop(path, b_frames):
    rate_control = {"b": "12M", "maxrate": "12M", "bufsize": "12M"}
    options = {"preset": "veryfast", "g": "60", "bf": str(b_frames), **rate_control}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE_HZ, options, width=1920, height=1080)
        for index, screen in enumerate(screens()):
            frame = av.VideoFrame.from_ndarray(screen, "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, RATE_HZ)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def video_of(folder, minutes, b_frames):
    loop, path = folder / f"loop-{b_frames}.mp4", folder / f"{minutes}-minutes-{b_frames}.mp4"
    if not loop.exists():
        folder.mkdir(parents=True, exist_ok=True)
        encode_loop(loop, b_frames)
    with av.open(str(loop)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for repeat in range(minutes * 60 // LOOP_SECONDS):
            source.seek(0)
            for packet in filter(lambda each: each.size, source.demux(video=0)):
                shift = int(repeat * LOOP_SECONDS / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                packet.stream = stream
                target.mux(packet)
    return path


def run(*command):
    """Wall time in seconds, and peak resident memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def analyze(video):
    program, out = Path(sys.executable).with_name("endoparse"), video.parent / "reports"
    return run(program, "analyze", video, "--procedure", "colonoscopy", "--out", out)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=4)
    parser.add_argument("--long-minutes", type=int, default=80, help="0 skips the memory run")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    holds = True
    for b_frames in (3, 0) if arguments.repeats else ():
        video = video_of(FOLDER, arguments.minutes, b_frames)
        mbit_per_second = video.stat().st_size * 8 / 1e6 / (60 * arguments.minutes)
        pairs = [
            (run(sys.executable, "-c", DECODE, video)[0], analyze(video)[0])
            for _ in range(arguments.repeats)
        ]
        video.unlink()
        ratios = [analysing / decoding for decoding, analysing in pairs]
        decoding, analysing = map(statistics.median, zip(*pairs, strict=True))
        holds &= statistics.median(ratios) <= MAX_RATIO
        print(
            f"{b_frames} B-frames, {mbit_per_second:.1f} Mbit/s: decode {decoding:.1f} s, "
            f"analyze {analysing:.1f} s, ratio {statistics.median(ratios):.2f} "
            f"({min(ratios):.2f} to {max(ratios):.2f}; goal {MAX_RATIO})",
            flush=True,
        )
    if arguments.long_minutes:
        video = video_of(FOLDER, arguments.long_minutes, 3)
        seconds, peak_mb = analyze(video)
        video.unlink()
        holds &= peak_mb < MAX_PEAK_MB
        print(f"{arguments.long_minutes} minutes: {seconds:.0f} s, peak {peak_mb:.0f} MB")
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
