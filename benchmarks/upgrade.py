"""Upgrades `serve` and a cluster from an earlier release, while procedures are in flight.

    python -m benchmarks.upgrade [--commit d21e1c0]

The earlier release is taken from git, and runs on this checkout's dependencies. The default is
0.3.0. The videos are phantoms. It needs `make servers`.
"""

import argparse
import subprocess
import tempfile
import uuid
from pathlib import Path

from endoparse.models.bundle import shipped_repository
from endoparse.phantom.script import random_script
from endoparse.timeline.labels import Procedure
from tests.stored.test_stored import contains
from tests.support.checkout import ROOT
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script, script_drawer
from tests.support.processes import eventually
from tests.support.systems import (
    ADMIN_KEY,
    ENDOPARSE,
    SERVICES,
    Cluster,
    Serve,
    environment_variables,
)
from tests.support.videos import write

SETTINGS = {"window_samples": 64, "kafka_session_seconds": 5, "lease_seconds": 5}
# One is being analysed, one shares the decoders with it, and one has not begun.
IN_FLIGHT = [random_script(Procedure.COLONOSCOPY, seed, thorough=True) for seed in range(3)]


def use_release(process, release):
    """The process runs this release from its next start. None means this checkout."""
    folders = [release / each for each in ("src", "services", "gateway")] if release else []
    process.options["env"]["PYTHONPATH"] = ":".join(map(str, folders))
    return process


class EarlierCluster(Cluster):
    def __init__(self, folder, release):
        super().__init__(folder, **SETTINGS)
        self.release, self.repository = release, release / "model_repository"

    def replica(self, name, **settings):
        return use_release(super().replica(name, **settings), self.release)

    def upgrade(self):
        for name in (*SERVICES, "triton"):
            self[name].kill()
        old, new = str(self.repository), str(shipped_repository())
        self["triton"].command = [each.replace(old, new) for each in self["triton"].command]
        started = [self["triton"].start(), *(use_release(self[n], None).start() for n in SERVICES)]
        for process in started:
            process.ready()


class EarlierServe(Serve):
    def __init__(self, folder, release):
        super().__init__(folder, admin_key=ADMIN_KEY, **SETTINGS)
        use_release(self, release)

    def upgrade(self):
        self.kill()
        use_release(self, None).start().ready()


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
    in_flight = [submit(video) for video in videos[1:]]
    eventually(lambda: call("GET", in_flight[0])["progress"]["done_seconds"])
    states = [call("GET", path)["state"] for path in in_flight]
    system.upgrade()

    assert routes() > earlier_routes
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
    (release := folder / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "--extract", "--directory", release], input=archive, check=True)
    videos = [
        write(folder / f"{number}.mp4", script_drawer(script), script.duration_seconds, rate=5)
        for number, script in enumerate([SHORT_COLONOSCOPY, *IN_FLIGHT])
    ]
    for kind in (EarlierServe, EarlierCluster):
        with kind(folder, release) as system:
            check_upgrade(system, videos)


if __name__ == "__main__":
    main()
