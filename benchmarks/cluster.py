"""How many live rooms a cluster keeps up with.

    python -m benchmarks.cluster [--rooms 4 8 16] [--seconds 60] [--exam-minutes 30]
    python -m benchmarks.cluster --quick

Every server runs on this machine, with the starter bundle and the default settings. The video is
that of `benchmarks.speed`, and the live frames are its picture at 224 px. It needs `make servers`.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import speed
from benchmarks.usage import cpu_seconds_by_process, shares, spent_since
from endoparse_api import LiveClient
from endoparse_api.v1.procedures_pb2 import WatchProcedureRequest
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from endoparse_api.v1.recordings_pb2 import StreamFramesRequest
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from tests.support.processes import eventually
from tests.support.systems import Cluster

RATE_HZ, WARM_UP_SECONDS, ARRIVAL_SECONDS, FILE_MINUTES = 5, 5, 10, 4
ROOMS, MAX_DELAY_SECONDS, MIN_FILE_SPEED = 16, 0.5, 0.5
# The other rooms are timed from a long exam's end until its report, and for at least this long.
MIN_ENDING_SECONDS = 10


def sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


class Exam(NamedTuple):
    """A live procedure, and the number of frames that it has had."""

    id: str
    frames: int = 0


class RoomTimes(NamedTuple):
    # For each frame: when it was due to be sent, and the seconds until a finding covered it.
    due: np.ndarray
    delays: np.ndarray
    # When the room finished its recording, and when it heard of the report.
    finished: float
    reported: float


def room(cluster, jpegs, start, end, exam=None):
    exam, count = exam or Exam(cluster.submit(None, model=None)), int((end - start) * RATE_HZ)
    request = WatchProcedureRequest(procedure_id=exam.id)
    events = ProcedureServiceStub(cluster.channel).WatchProcedure(
        request, metadata=cluster.metadata
    )

    def listen():
        heard = []
        for event in events:
            covered = round(event.findings.at_seconds * RATE_HZ) + 1 - exam.frames
            heard += [time.monotonic()] * (covered - len(heard))
        assert event.outcome.state == "completed", event.outcome
        return np.array(heard)

    with ThreadPoolExecutor(1) as pool:
        listening = pool.submit(listen)
        sleep_until(start - 1)
        with LiveClient(cluster.channel, exam.id, cluster.token) as live:
            for index in range(count):
                sleep_until(start + index / RATE_HZ)
                live.send(*frame(jpegs, exam.frames + index))
            # The end of one room must not count against another's last frames.
            sleep_until(end + 3)
            finished = time.monotonic()
    due = start + np.arange(count) / RATE_HZ
    return RoomTimes(due, listening.result() - due, finished, time.monotonic())


def frame(jpegs, index):
    return index / RATE_HZ, jpegs[index % len(jpegs)]


def arrivals(count):
    """When each room joins, and when all are in and timing can start."""
    # Real rooms are not in step, either in their frames or in what they store.
    starts = time.monotonic() + 2 + np.random.default_rng(0).uniform(0, ARRIVAL_SECONDS, count)
    return starts, starts.max() + WARM_UP_SECONDS


def delay_figures(rooms, since, until=np.inf):
    """Whether the frames that were due in this time meet the goal, and their figures."""
    delays = np.concatenate([r.delays[(r.due >= since) & (r.due <= until)] for r in rooms])
    median, slow, longest = np.percentile(delays, [50, 95, 100])
    return slow <= MAX_DELAY_SECONDS, (
        f"median {median:.2f} s, 95% within {slow:.2f} s (goal {MAX_DELAY_SECONDS}), "
        f"longest {longest:.2f} s"
    )


def rooms_keep_up(cluster, jpegs, count, seconds, backlog=()):
    """Rooms join one by one, and are timed once all are in."""
    files = [cluster.submit(video, model=None) for video in backlog]
    # A real object store has written an upload by now. The stand-in for S3 has not, and the late
    # write of a gigabyte would stall the database, which shares its disk.
    os.sync()
    starts, timed_from = arrivals(count)
    with ThreadPoolExecutor(count) as pool:
        rooms = pool.map(lambda at: room(cluster, jpegs, at, timed_from + seconds), starts)
        sleep_until(timed_from)
        before, samples_before = cpu_seconds_by_process(cluster), file_samples(cluster)
        sleep_until(timed_from + seconds)
        spent, samples = spent_since(cluster, before), file_samples(cluster) - samples_before
        is_met, figures = delay_figures(list(rooms), timed_from)
    states = [cluster.client.get(each).state for each in files]
    assert "failed" not in states, "a file failed, so the files' speed means nothing"
    for procedure_id in files:
        cluster.client.delete(procedure_id)
    if backlog:
        file_speed = samples / RATE_HZ / seconds
        is_met = is_met and file_speed >= MIN_FILE_SPEED
        beside = (
            f"files at {file_speed:.2f} times real time (goal {MIN_FILE_SPEED}), "
            f"{states.count('processing')} left"
        )
    else:
        frame_ms = 1000 * sum(spent.values()) / (count * seconds * RATE_HZ)
        beside = f"{frame_ms:.1f} ms of CPU a frame: {shares(spent)}"
    return is_met or count > ROOMS, f"{count} rooms: {figures}; {beside}"


def long_exam(cluster, jpegs, minutes):
    """Push an exam's frames as fast as they are analysed, and leave its recording open.

    Each sample is stored alone, as in a real room, but the video is stored in fewer objects.
    """
    exam = Exam(cluster.submit(None, model=None), round(minutes * 60 * RATE_HZ))

    def await_analysis(index):
        eventually(lambda: cluster.client.get(exam.id).progress.done_seconds * RATE_HZ > index - 1)

    def frames():
        for index in range(exam.frames):
            # Ingest drops the samples of a room that is far ahead of the analysis.
            if index % 64 == 0:
                await_analysis(index - 128)
            at_seconds, jpeg = frame(jpegs, index)
            yield StreamFramesRequest(frame={"at_seconds": at_seconds, "jpeg": jpeg})

    requests = chain([StreamFramesRequest(procedure_id=exam.id)], frames())
    list(RecordingServiceStub(cluster.channel).StreamFrames(requests, metadata=cluster.metadata))
    await_analysis(exam.frames)
    return exam


def rooms_keep_up_while_one_ends(cluster, jpegs, minutes, seconds):
    exam = long_exam(cluster, jpegs, minutes)
    (first_start, *starts), timed_from = arrivals(ROOMS)
    with ThreadPoolExecutor(ROOMS) as pool:
        ending = pool.submit(room, cluster, jpegs, first_start, timed_from, exam)
        others = list(pool.map(lambda at: room(cluster, jpegs, at, timed_from + seconds), starts))
    _, _, finished, reported = ending.result()
    is_met, figures = delay_figures(others, finished, max(reported, finished + MIN_ENDING_SECONDS))
    # If the other rooms stopped first, part of the ending's cost was not measured.
    is_covered = reported < timed_from + seconds
    return is_met and is_covered, (
        f"{ROOMS} rooms while one ends an exam of {minutes:g} minutes: {figures}; "
        f"its report took {reported - finished:.1f} s{'' if is_covered else ', too long to time'}"
    )


def file_samples(cluster):
    return cluster["temporal"].count("endoparse_samples", lane="bulk")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rooms", type=int, nargs="*", default=[4, 8, ROOMS])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--exam-minutes", type=float, default=30, help="0 skips the ending")
    parser.add_argument("--quick", action="store_true", help="only 16 rooms, for 30 s each time")
    arguments = parser.parse_args()
    if arguments.quick:
        arguments.rooms, arguments.seconds = [ROOMS], 30
    video = speed.make_video(speed.FOLDER, FILE_MINUTES, b_frames=3)
    pictures = (screen[:, 560:1910, ::-1] for screen in islice(speed.screens(), 0, 300, 6))
    jpegs = [cv2.imencode(".jpg", cv2.resize(each, (224, 224)))[1].tobytes() for each in pictures]

    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        # Untimed, for topics, connections, and the broker's compiler, which is busy for minutes.
        cluster.client.submit(video, procedure="colonoscopy", to_seconds=20)
        rooms_keep_up(cluster, jpegs, ROOMS, arguments.seconds)
        holds = []

        def note(is_met, text):
            holds.append(is_met)
            print(text, flush=True)

        for count, backlog in product(arguments.rooms, ([], [video] * 3)):
            note(*rooms_keep_up(cluster, jpegs, count, arguments.seconds, backlog))
        if minutes := arguments.exam_minutes:
            note(*rooms_keep_up_while_one_ends(cluster, jpegs, minutes, arguments.seconds))
    video.unlink()
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
