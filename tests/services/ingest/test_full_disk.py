"""The server's data folder is a small file system, which only its own process sees."""

import subprocess
from pathlib import Path

import pytest

from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.systems import Serve

UNSHARE = ["unshare", "--map-root-user", "--mount"]
ON_A_SMALL_DISK = 'mount -t tmpfs -o size=40m none "$0" && exec "$@"'


def fill(path):
    with pytest.raises(OSError, match="No space left"), path.open("ab", buffering=0) as file:
        file.writelines([bytes(4096)] * 2**14)


def test_a_full_disk_is_reported_and_can_be_freed_by_erasing(short, tmp_path):
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no mount namespace")
    padding_bytes, video = 16 * 2**20, tmp_path / "padded.mp4"
    padding = (padding_bytes.to_bytes(4) + b"free").ljust(padding_bytes, b"\0")
    video.write_bytes(short.video.read_bytes() + padding)
    serve = Serve(tmp_path)
    serve.data_dir.mkdir()
    serve.command = [*UNSHARE, "sh", "-c", ON_A_SMALL_DISK, str(serve.data_dir), *serve.command]

    with serve:
        disk = Path(f"/proc/{serve.pid}/root{serve.data_dir}")
        serve.report(large := serve.submit(video))
        assert serve.http.get("/healthz").is_success
        # Another program takes all the space, and all that the server gives up to go on working.
        for _ in range(4):
            fill(disk / "filler")
            serve.http.post("/v1/procedures", json={"procedure": "egd"})
        fill(disk / "filler")
        assert_problem(serve.http.get("/healthz"), 503, "UNAVAILABLE")

        serve.http.delete(f"/v1/procedures/{large}").raise_for_status()

        assert not (disk / "recordings" / large).exists()
        assert serve.http.get("/healthz").is_success
        assert serve.report(short.submit(serve)) == short.report
        eventually(lambda: (disk / "endoparse.db-reserve").stat().st_size >= 2**22)
