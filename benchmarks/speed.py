"""How long `analyze` takes against decoding alone and against plain code, and how it grows.

    python -m benchmarks.speed [--minutes 3] [--repeats 3] [--quick]

The video is the real colon clip on a 1080p30 processor screen, with sensor noise, as H.264 at
12 Mbit/s. Half a minute of it is encoded and then repeated to length. Both sides are timed as whole
commands, start-up included, turn about, and `analyze` starts each time with an empty cache.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from tests.support.checkout import ROOT, SHARED_DATA

CLIP = SHARED_DATA / "clips" / "colon_72s.mp4"
FOLDER = ROOT / "build" / "benchmarks"
RATE_HZ, LOOP_SECONDS, LOOP_START_SECONDS = 30, 30, 20
# By the number of B-frames.
MAX_RATIOS = {3: 0.55, 0: 0.9}
CLIP_SECONDS, MAX_FOLDER_RATIO = 10, 1.2
MIN_LEAD, MAX_GROWTH, MAX_PEAK_MB = 3, 11, 1000

DECODE = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_type = "AUTO"
    for frame in container.decode(video=0):
        pass
"""

# The papers' recipe as most people would first write it. Its weights are random: only time counts.
PLAIN = """
import sys, cv2, timm, torch
name, side_px = sys.argv[2], int(sys.argv[3])
network, video = timm.create_model(name, num_classes=0).eval(), cv2.VideoCapture(sys.argv[1])
step, index = round(video.get(cv2.CAP_PROP_FPS) / 5), 0
with torch.no_grad():
    while (frame := video.read()[1]) is not None:
        if index % step == 0:
            picture = cv2.cvtColor(cv2.resize(frame, (side_px, side_px)), cv2.COLOR_BGR2RGB)
            network(torch.from_numpy(picture).permute(2, 0, 1)[None] / 255)
        index += 1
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


def make_video(folder, minutes, b_frames):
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


def cut_into_clips(video, folder):
    """The same frames, in files of about `CLIP_SECONDS` that each start with a keyframe."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with av.open(str(video)) as source, ExitStack() as open_clip:
        count = 0
        for packet in filter(lambda each: each.size, source.demux(video=0)):
            if packet.is_keyframe and packet.pts * packet.time_base >= count * CLIP_SECONDS:
                open_clip.close()
                count, start = count + 1, packet.pts
                clip = open_clip.enter_context(av.open(str(folder / f"clip {count}.mp4"), "w"))
                # `analyze` would decode only one of several identical files.
                clip.metadata["title"] = str(count)
                stream = clip.add_stream_from_template(source.streams.video[0])
            packet.pts, packet.dts, packet.stream = packet.pts - start, packet.dts - start, stream
            clip.mux(packet)
    return folder


def run(*command):
    """Wall time in seconds, and peak resident memory in MB.

    Linux counts the parent's memory in a child's `ru_maxrss`, so the peak is read from /proc.
    """
    started, peak_kb = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak_kb = int(found[1])
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, peak_kb * 1024 / 1e6


def analyze(video):
    program, out = Path(sys.executable).with_name("endoparse"), FOLDER / "reports"
    shutil.rmtree(out, ignore_errors=True)
    return run(program, "analyze", video, "--procedure", "colonoscopy", "--out", out)


def decode(video):
    return run(sys.executable, "-c", DECODE, video)


def holds_ratio(title, baselines, measured, max_ratio):
    """Print one row, from times that were taken in pairs."""
    ratios = [one / baseline for baseline, one in zip(baselines, measured, strict=True)]
    print(
        f"{title}: {statistics.median(measured):.1f} s against "
        f"{statistics.median(baselines):.1f} s, ratio {statistics.median(ratios):.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f}; goal {max_ratio})",
        flush=True,
    )
    return statistics.median(ratios) <= max_ratio


def without_b_frames(minutes, repeats):
    video = make_video(FOLDER, minutes, 0)
    rounds = [(decode(video)[0], analyze(video)[0]) for _ in range(repeats)]
    return holds_ratio("No B-frames, against decoding", *zip(*rounds, strict=True), MAX_RATIOS[0])


def with_b_frames(video, repeats):
    """Whether the goals hold for the video and for its clips, and how long the video takes."""
    clips = cut_into_clips(video, FOLDER / "clips")
    rounds = [(decode(video)[0], analyze(video)[0], analyze(clips)[0]) for _ in range(repeats)]
    decoding, analysing, in_clips = zip(*rounds, strict=True)
    title = f"{len(list(clips.iterdir()))} clips in a folder, against one video"
    holds = [
        holds_ratio("B-frames, against decoding", decoding, analysing, MAX_RATIOS[3]),
        holds_ratio(title, analysing, in_clips, MAX_FOLDER_RATIO),
    ]
    shutil.rmtree(clips)
    return all(holds), statistics.median(analysing)


def lead_over_plain(video, backbone, side_px, analyze_seconds):
    seconds, _ = run(sys.executable, "-c", PLAIN, video, backbone, str(side_px))
    print(
        f"Plain {backbone}: {seconds:.1f} s, {seconds / analyze_seconds:.1f} times as long",
        flush=True,
    )
    return seconds / analyze_seconds


def against_plain_and_longer(video, minutes, seconds):
    lead = lead_over_plain(video, "resnet50", 224, seconds)
    # The starter's own backbone and size.
    lead_over_plain(video, "mobilenetv3_large_100", 192, seconds)
    long_seconds, peak_mb = analyze(make_video(FOLDER, 10 * minutes, 3))
    print(
        f"Ten times the length: {long_seconds / seconds:.1f} times as long, peak {peak_mb:.0f} MB"
    )
    return lead >= MIN_LEAD and long_seconds / seconds <= MAX_GROWTH and peak_mb < MAX_PEAK_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--quick", action="store_true", help="skip the plain code and the long video"
    )
    arguments = parser.parse_args()

    # Untimed: the first run of an installation compiles its imports.
    analyze(CLIP)
    video = make_video(FOLDER, arguments.minutes, 3)
    is_met, seconds = with_b_frames(video, arguments.repeats)
    holds = [is_met, without_b_frames(arguments.minutes, arguments.repeats)]
    if not arguments.quick:
        holds.append(against_plain_and_longer(video, arguments.minutes, seconds))
    for video in FOLDER.glob("*-minutes-*"):
        video.unlink()
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
