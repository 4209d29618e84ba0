"""What a cluster costs against `analyze`, and how many live rooms it keeps up with.

    python -m benchmarks.cluster [--minutes 4] [--rooms 4 8 16] [--seconds 60]

Every server runs on this machine, with the starter bundle and the default settings. The video is
that of `benchmarks.speed`, and the live frames are its picture at 224 px. It needs `make servers`.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from benchmarks import speed
from benchmarks.usage import cpu_seconds
from endoparse_api import LiveClient
from endoparse_api.v1.procedures_pb2 import WatchProcedureRequest
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.systems import Cluster

RATE_HZ, WARM_UP_SECONDS, ARRIVAL_SECONDS = 5, 5, 10
MAX_CPU_RATIO, ROOMS, MAX_DELAY_SECONDS = 1.5, 16, 0.5


def cpu_seconds_by_process(cluster):
    return {name: cpu_seconds(process.pid) for name, process in cluster.processes.items()}


def spent_since(cluster, before):
    return {
        name: seconds - before[name] for name, seconds in cpu_seconds_by_process(cluster).items()
    }


def shares(spent):
    return ", ".join(f"{name} {each / sum(spent.values()):.0%}" for name, each in spent.items())


def cpu_ratio(cluster, video):
    def children_cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = children_cpu()
    speed.analyze(video)
    alone_seconds, before = children_cpu() - started, cpu_seconds_by_process(cluster)
    cluster.client.submit(video, procedure="colonoscopy")
    spent = spent_since(cluster, before)
    ratio = sum(spent.values()) / alone_seconds
    print(
        f"CPU: analyze {alone_seconds:.0f} s, cluster {sum(spent.values()):.0f} s, "
        f"ratio {ratio:.2f} (goal {MAX_CPU_RATIO}); {shares(spent)}",
        flush=True,
    )
    return ratio <= MAX_CPU_RATIO


def sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


def room(cluster, jpegs, start, end):
    """For each frame: when it was due to be sent, and the seconds until a finding covered it."""
    procedure_id, count = cluster.submit(None, model=None), int((end - start) * RATE_HZ)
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
        sleep_until(start - 1)
        with LiveClient(cluster.channel, procedure_id, cluster.token) as live:
            for index in range(count):
                sleep_until(start + index / RATE_HZ)
                live.send(index / RATE_HZ, jpegs[index % len(jpegs)])
            # The end of one room must not count against another's last frames.
            sleep_until(end + 3)
    due = start + np.arange(count) / RATE_HZ
    return np.column_stack([due, np.array(listening.result()) - due])


def rooms_keep_up(cluster, jpegs, count, seconds, backlog=()):
    """Rooms join one by one, and are timed once all are in."""
    files = [cluster.submit(video, model=None) for video in backlog]
    # Real rooms are not in step, either in their frames or in what they store.
    starts = time.monotonic() + 2 + np.random.default_rng(0).uniform(0, ARRIVAL_SECONDS, count)
    timed_from = starts.max() + WARM_UP_SECONDS
    with ThreadPoolExecutor(count) as pool:
        rooms = pool.map(lambda at: room(cluster, jpegs, at, timed_from + seconds), starts)
        sleep_until(timed_from)
        before, samples_before = cpu_seconds_by_process(cluster), file_samples(cluster)
        sleep_until(timed_from + seconds)
        spent, samples = spent_since(cluster, before), file_samples(cluster) - samples_before
        due, delays = np.concatenate(list(rooms)).T
    waiting = [each for each in files if cluster.client.get(each).state == "processing"]
    for procedure_id in files:
        cluster.client.delete(procedure_id)
    median, slow = np.percentile(delays[due >= timed_from], [50, 95])
    if backlog:
        beside = f"files at {samples / RATE_HZ / seconds:.2f} times real time, {len(waiting)} left"
    else:
        frame_ms = 1000 * sum(spent.values()) / (count * seconds * RATE_HZ)
        beside = f"{frame_ms:.0f} ms of CPU a frame: {shares(spent)}"
    figures = f"median {median:.2f} s, 95% within {slow:.2f} s (goal {MAX_DELAY_SECONDS})"
    return slow <= MAX_DELAY_SECONDS or count > ROOMS, f"{count} rooms: {figures}; {beside}"


def file_samples(cluster):
    return cluster["temporal"].count("endoparse_samples", lane="bulk")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=4, help="0 skips the CPU ratio")
    parser.add_argument("--rooms", type=int, nargs="*", default=[4, 8, ROOMS])
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    video = speed.make_video(speed.FOLDER, max(arguments.minutes, 2), b_frames=3)
    pictures = (screen[:, 560:1910, ::-1] for screen in islice(speed.screens(), 0, 300, 6))
    jpegs = [cv2.imencode(".jpg", cv2.resize(each, (224, 224)))[1].tobytes() for each in pictures]

    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        # Untimed, for topics, connections, and the broker's compiler, which is busy for minutes.
        cluster.client.submit(video, procedure="colonoscopy", to_seconds=20)
        rooms_keep_up(cluster, jpegs, ROOMS, 60)
        holds = [cpu_ratio(cluster, video)] if arguments.minutes else []
        for count, backlog in product(arguments.rooms, ([], [video] * 3)):
            is_met, text = rooms_keep_up(cluster, jpegs, count, arguments.seconds, backlog)
            holds.append(is_met)
            print(text, flush=True)
    video.unlink()
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
