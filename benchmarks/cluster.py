"""What a cluster costs against `analyze`, and how many live rooms it keeps up with.

    python -m benchmarks.cluster [--minutes 4] [--rooms 4 8 16] [--seconds 30]

Every server runs on this machine, with the starter bundle and the default settings. The video is
that of `benchmarks.speed`, and the live frames are its picture at 224 px. It needs `make servers`.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import speed
from benchmarks.usage import cpu_seconds
from endoparse_api import LiveClient
from endoparse_api.v1.procedures_pb2 import WatchProcedureRequest
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.systems import Cluster

RATE_HZ, WARM_UP_SECONDS = 5, 5
MAX_CPU_RATIO, ROOMS, MAX_DELAY_SECONDS = 1.5, 16, 0.5


def cpu_of(cluster):
    return {name: cpu_seconds(process.pid) for name, process in cluster.processes.items()}


def spent_since(cluster, before):
    return {name: seconds - before[name] for name, seconds in cpu_of(cluster).items()}


def shares(spent):
    return ", ".join(f"{name} {each / sum(spent.values()):.0%}" for name, each in spent.items())


def cpu_ratio(cluster, video):
    def of_children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = of_children()
    speed.analyze(video)
    alone_seconds, before = of_children() - started, cpu_of(cluster)
    cluster.client.submit(video, procedure="colonoscopy")
    spent = spent_since(cluster, before)
    ratio = sum(spent.values()) / alone_seconds
    print(
        f"CPU: analyze {alone_seconds:.0f} s, cluster {sum(spent.values()):.0f} s, "
        f"ratio {ratio:.2f} (goal {MAX_CPU_RATIO}); {shares(spent)}",
        flush=True,
    )
    return ratio <= MAX_CPU_RATIO


def room(cluster, jpegs, start, seconds):
    """For each frame, the seconds from when it was due to be sent to a finding that covers it."""
    procedure_id, count = cluster.submit(None, model=None), seconds * RATE_HZ
    request = WatchProcedureRequest(procedure_id=procedure_id)
    events = ProcedureServiceStub(cluster.channel).WatchProcedure(
        request, metadata=cluster.metadata
    )

    def listen():
        heard = []
        for event in events:
            covered = round(event.findings.at_seconds * RATE_HZ) + 1
            heard += [time.monotonic()] * (covered - len(heard))
        return heard

    with ThreadPoolExecutor(1) as pool:
        listening = pool.submit(listen)
        with LiveClient(cluster.channel, procedure_id, cluster.token) as live:
            for index in range(count):
                time.sleep(max(0, start + index / RATE_HZ - time.monotonic()))
                live.send(index / RATE_HZ, jpegs[index % len(jpegs)])
            # The end of one room must not count against another's last frames.
            time.sleep(3)
    delays = np.array(listening.result()) - (start + np.arange(count) / RATE_HZ)
    return delays[WARM_UP_SECONDS * RATE_HZ :]


def rooms_keep_up(cluster, jpegs, count, seconds, backlog):
    files = [cluster.submit(video, model=None) for video in backlog]
    start, before = time.monotonic() + 2, cpu_of(cluster)
    with ThreadPoolExecutor(count) as pool:
        # Real rooms are not in step.
        starts = start + np.arange(count) / count / RATE_HZ
        delays = np.concatenate(
            list(pool.map(lambda at: room(cluster, jpegs, at, seconds), starts))
        )
    waiting = [each for each in files if cluster.client.get(each).state == "processing"]
    for procedure_id in files:
        cluster.client.delete(procedure_id)
    (median, slow), spent = np.percentile(delays, [50, 95]), spent_since(cluster, before)
    print(
        f"{count} rooms, {len(waiting)} files still waiting: median {median:.2f} s, "
        f"95% within {slow:.2f} s (goal {MAX_DELAY_SECONDS}); {shares(spent)}",
        flush=True,
    )
    return slow <= MAX_DELAY_SECONDS or count > ROOMS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=4, help="0 skips the CPU ratio")
    parser.add_argument("--rooms", type=int, nargs="*", default=[4, 8, ROOMS])
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    video = speed.video_of(speed.FOLDER, max(arguments.minutes, 2), b_frames=3)
    pictures = (screen[:, 560:1910, ::-1] for screen in islice(speed.screens(), 0, 300, 6))
    jpegs = [cv2.imencode(".jpg", cv2.resize(each, (224, 224)))[1].tobytes() for each in pictures]

    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        # The first procedure pays for topics, connections and the broker's compiler.
        cluster.client.submit(video, procedure="colonoscopy", to_seconds=20)
        holds = [cpu_ratio(cluster, video)] if arguments.minutes else []
        holds += [
            rooms_keep_up(cluster, jpegs, count, arguments.seconds, backlog)
            for count in arguments.rooms
            for backlog in ([], [video] * 3)
        ]
    video.unlink()
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
