"""The CPU time that a cluster spends on one video, against `analyze` and an earlier release.

    python -m benchmarks.cluster_cpu [--minutes 3] [--repeats 3] [--commit b9347ab]

The default is 0.4.0, the last release without a review copy. One cluster is timed on that release,
upgraded, and timed again. The video is that of `benchmarks.speed`. It needs `make servers`.
"""

import argparse
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.releases import EarlierCluster, extract_release
from benchmarks.usage import cpu_seconds_by_process, shares, spent_since
from tests.support.processes import eventually

MAX_RATIO_TO_ANALYZE, MAX_RATIO_TO_EARLIER = 1.5, 1.0


def analyze_cpu_seconds(video):
    def children_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = children_seconds()
    speed.analyze(video)
    return children_seconds() - started


def cluster_cpu_seconds(cluster, video):
    """It uses plain HTTP, because this checkout's client may not suit the earlier release."""

    def call(method, path, **options):
        return cluster.http.request(method, path, **options).raise_for_status().json()

    before = cpu_seconds_by_process(cluster)
    created = call("POST", "/v1/procedures", json={"procedure": "colonoscopy"})
    path = f"/v1/procedures/{created['id']}"
    with video.open("rb") as file:
        call("PUT", f"{path}/recording", content=file)
    eventually(lambda: call("GET", path)["state"] == "completed", 600, 0.5)
    spent = spent_since(cluster, before)
    cluster.http.delete(path).raise_for_status()
    print(f"  {sum(spent.values()):.1f} s: {shares(spent)}", flush=True)
    return sum(spent.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--commit", default="b9347ab")
    arguments = parser.parse_args()
    video = speed.make_video(speed.FOLDER, arguments.minutes, b_frames=3)

    def median_seconds(measure, *given):
        # The median leaves out the first run, which starts processes and compiles code.
        return statistics.median(measure(*given, video) for _ in range(arguments.repeats))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with EarlierCluster(folder, extract_release(arguments.commit, folder)) as cluster:
            earlier_seconds = median_seconds(cluster_cpu_seconds, cluster)
            cluster.upgrade()
            seconds = median_seconds(cluster_cpu_seconds, cluster)
    goals = [
        (arguments.commit, earlier_seconds, MAX_RATIO_TO_EARLIER),
        ("analyze", median_seconds(analyze_cpu_seconds), MAX_RATIO_TO_ANALYZE),
    ]
    video.unlink()
    holds = [
        speed.holds_ratio(f"CPU against {title}", [baseline], [seconds], max_ratio)
        for title, baseline, max_ratio in goals
    ]
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
