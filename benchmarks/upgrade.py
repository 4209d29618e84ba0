"""Upgrades `serve` and a cluster from an earlier release, while procedures are in flight.

    python -m benchmarks.upgrade [--commit d21e1c0]

The earlier release is taken from git, and runs on this checkout's dependencies. The default is
0.3.0. The videos are phantoms. It needs `make servers`.
"""

import argparse
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.releases import EarlierCluster, EarlierServe, extract_release
from endoparse.phantom.script import random_script
from endoparse.timeline.labels import Procedure
from tests.stored.test_stored import contains
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script, script_drawer
from tests.support.processes import eventually
from tests.support.systems import ADMIN_KEY, ENDOPARSE, environment_variables
from tests.support.videos import write

# Small messages and a small window keep the procedures running until the upgrade.
SETTINGS = {
    "max_message_bytes": 70_000,
    "window_samples": 8,
    "kafka_session_seconds": 5,
    "lease_seconds": 5,
}
# One is being analysed, one shares the decoders with it, and one has not begun.
IN_FLIGHT = [random_script(Procedure.COLONOSCOPY, seed, thorough=True) for seed in range(3)]


def check_upgrade(system, videos):
    def call(method, path, **options):
        return system.http.request(method, path, **options).raise_for_status().json()

    def submit(video):
        fields = {"procedure": "colonoscopy", "model": "phantom", "id": str(uuid.uuid4())}
        path = f"/v1/procedures/{call('POST', '/v1/procedures', json=fields)['id']}"
        call("PUT", f"{path}/recording", content=video.read_bytes())
        return path

    def routes():
        return set(call("GET", "/openapi.json")["paths"])

    earlier_routes, signed = routes(), submit(videos[0])
    eventually(lambda: call("GET", signed)["state"] == "completed")
    call("POST", f"{signed}/signatures", json={"etag": "r1"})
    report_before = call("GET", f"{signed}/report")
    # One after another, the first could be finished before the last was sent.
    with ThreadPoolExecutor() as pool:
        in_flight = list(pool.map(submit, videos[1:]))
    eventually(lambda: any(call("GET", path)["progress"]["done_seconds"] for path in in_flight))
    states = [call("GET", path)["state"] for path in in_flight]
    system.upgrade()

    assert routes() >= earlier_routes
    assert "completed" not in states
    for path, script in zip(in_flight, IN_FLIGHT, strict=True):
        assert_matches_script(system.report(path.rpartition("/")[2]), script)
    backfill = [ENDOPARSE, "backfill", "--server", system.url]
    subprocess.run(backfill, check=True, env=environment_variables({"token": ADMIN_KEY}))
    assert system.client.features(signed.rpartition("/")[2]).features.any()
    assert contains(call("GET", f"{signed}/report"), report_before)
    assert [call("GET", each)["latest_revision"] for each in (signed, *in_flight)] == [2, 1, 1, 1]
    print(f"ok     {type(system).__base__.__name__}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--commit", default="d21e1c0")
    commit = parser.parse_args().commit
    folder = Path(tempfile.mkdtemp(prefix="endoparse-upgrade-"))
    print(f"Logs are in {folder}", flush=True)
    release = extract_release(commit, folder)
    videos = [
        write(folder / f"{number}.mp4", script_drawer(script), script.duration_seconds, rate=5)
        for number, script in enumerate([SHORT_COLONOSCOPY, *IN_FLIGHT])
    ]
    for kind in (EarlierServe, EarlierCluster):
        with kind(folder, release, **SETTINGS) as system:
            check_upgrade(system, videos)


if __name__ == "__main__":
    main()
